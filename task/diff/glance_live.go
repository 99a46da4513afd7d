package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree"
	"devtask/worktree/checkout"
)

const (
	// glancePatience bounds a look at a live run, with the wait for one that is ending.
	glancePatience = time.Minute
	glancePause    = 25 * time.Millisecond
	// glanceTries is how often git may trip over a file that is being written.
	glanceTries = 4
)

// Live is what a run has changed so far. It reports false for one that is over, or in place.
func Live(ctx context.Context, proj *project.Project, id record.ID) (_ Diff, isLive bool, err error) {
	ctx, stop := context.WithTimeoutCause(ctx, glancePatience, record.CodeRefused.Errorf(
		"the files of run %s could not be read in time; wait for it: devtask logs %[1]s --follow", id))
	defer stop()
	hasBegun := func(stage record.Stage) bool { return !stage.StartedAt.IsZero() && stage.CarriedFrom == "" }
	for failures := 0; ctx.Err() == nil; time.Sleep(glancePause) {
		run, err := proj.Load(id)
		if err != nil || run.Status != record.Running || !run.Isolated {
			return Diff{}, false, err
		}
		if run.Runner != "" && slices.ContainsFunc(run.AllStages(), hasBegun) {
			return glanceFar(ctx, proj, run)
		}
		tree, held := worktree.CheckoutOf(proj.Home, string(id))
		if !held && !slices.ContainsFunc(run.AllStages(), hasBegun) && run.Result == nil && failures == 0 {
			return Diff{run: run}, true, nil
		}
		if !held {
			continue // it is saved, and about to say where
		}
		d, err := glanceAt(ctx, proj, run, &tree)
		// A tree that was let go meanwhile may have been emptied, or be another run's.
		_, held = worktree.CheckoutOf(proj.Home, string(id))
		if held && err == nil {
			return d, true, nil
		}
		d.Close()
		failures++
		if held && ctx.Err() == nil && (failures >= glanceTries || errors.As(err, new(*record.Problem))) {
			return Diff{}, true, fmt.Errorf("cannot read the files of run %s while it runs: %w", id, err)
		}
	}
	return Diff{}, true, context.Cause(ctx)
}

func glanceAt(ctx context.Context, proj *project.Project, run record.Run, tree *checkout.Checkout) (Diff, error) {
	repo, err := proj.RepoAt(ctx, run.Call.Repo)
	if err != nil {
		return Diff{}, err
	}
	gitConfig, err := repo.GitConfig()
	if err != nil {
		return Diff{}, err
	}
	view, index, remove, err := inScratch(repo)
	if err != nil {
		return Diff{}, err
	}
	view = view.Borrowing(tree.PersistentPath("objects"))
	d := Diff{repo: view, run: run, since: tree.Base, remove: remove}
	if run.Origin != nil {
		d.since = run.Origin.Commit
	}
	d.from = d.since.Tree()
	d.to, d.tip, err = preserve.CaptureLive(ctx, view.Guarded(gitConfig, tree.Jail), tree, index)
	if large, isLarge := errors.AsType[preserve.TooLargeError](err); isLarge {
		err = record.CodeRefused.Errorf("run %s has written %s, which is too much to compare while it runs; "+
			"wait for it: devtask logs %[1]s --follow", run.ID, text.Bytes(large.Bytes))
	}
	if tree.Start() != tree.Base { // the task's commits may hold uncommitted work, and are left out
		d.tip = ""
	}
	return d, err
}
