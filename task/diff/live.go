package diff

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/live"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/worktree"
	"devtask/worktree/checkout"
)

const (
	// liveTimeout bounds a live diff, including the wait for a run that is ending.
	liveTimeout  = time.Minute
	livePollTime = 25 * time.Millisecond
	// maxAttempts is how often git may fail on a file that is being written.
	maxAttempts = 4
)

// Live is what a run has changed so far. It reports false for one that is over, or in place.
func Live(ctx context.Context, proj *project.Project, id record.ID) (_ Diff, isLive bool, err error) {
	return liveDiff(ctx, proj, id, false)
}

// liveDiff is Live. With keepsLFS, the contents of new LFS files go to the repository, for a checkout of the tree.
func liveDiff(ctx context.Context, proj *project.Project, id record.ID, keepsLFS bool) (Diff, bool, error) {
	ctx, stop := context.WithTimeoutCause(ctx, liveTimeout, record.CodeRefused.Errorf(
		"the files of run %s could not be read in time; wait for it: devtask logs %[1]s --follow", id))
	defer stop()
	hasBegun := func(stage record.Stage) bool { return !stage.StartedAt.IsZero() && stage.CarriedFrom == "" }
	for failures := 0; ctx.Err() == nil; time.Sleep(livePollTime) {
		run, err := proj.Load(id)
		if err != nil || run.Status != record.Running || !run.Isolated {
			return Diff{}, false, err
		}
		if run.Runner != "" && slices.ContainsFunc(run.AllStages(), hasBegun) {
			if d, isAnswered, remoteErr := remoteDiff(ctx, proj, run); isAnswered || remoteErr != nil {
				return d, true, remoteErr
			}
			if !worktree.Alive(proj.Home, string(id)) {
				return Diff{}, false, nil
			}
			continue // its result is on its way here
		}
		if run.Base == nil {
			return Diff{run: run}, true, nil
		}
		tree, held := worktree.CheckoutOf(proj.Home, string(id))
		if !held && !slices.ContainsFunc(run.AllStages(), hasBegun) && run.Result == nil && failures == 0 {
			return Diff{run: run}, true, nil
		}
		if !held {
			continue // it is saved, and its record is about to be updated
		}
		d, err := localDiff(ctx, proj, run, &tree, keepsLFS)
		// A worktree that was released meanwhile may have been emptied, or be another run's.
		_, held = worktree.CheckoutOf(proj.Home, string(id))
		if held && err == nil {
			return d, true, nil
		}
		d.Close()
		failures++
		if held && ctx.Err() == nil && (failures >= maxAttempts || errors.As(err, new(*record.Problem))) {
			return Diff{}, true, fmt.Errorf("cannot read the files of run %s while it runs: %w", id, err)
		}
	}
	return Diff{}, true, context.Cause(ctx)
}

func localDiff(
	ctx context.Context, proj *project.Project, run record.Run, tree *checkout.Checkout, keepsLFS bool,
) (Diff, error) {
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
	if !keepsLFS {
		view = view.With("lfs.storage=" + filepath.Join(filepath.Dir(index), "lfs"))
	}
	view = view.Borrowing(tree.PersistentPath("objects"))
	if tree, err = preserve.WithSaves(ctx, view.Guarded(gitConfig, tree.Jail), tree, index); err != nil {
		return Diff{remove: remove}, err
	}
	d := Diff{repo: view, run: run, since: tree.Base, remove: remove}
	if tree.BaseHasSaves && run.Base != nil {
		d.checkedOut, d.run.Base = run.Base.Commit, new(*run.Base)
		d.run.Base.Commit, d.run.Base.Snapshot = tree.Base, true
	}
	if run.Origin != nil {
		d.since = run.Origin.Commit
	}
	d.from = d.since.Tree()
	now, err := preserve.CaptureLive(ctx, view.Guarded(gitConfig, tree.Jail), tree, index)
	d.to, d.tip, d.changedSubmodule = now.Tree, now.Tip, now.ChangedSubmodule
	if large, isLarge := errors.AsType[preserve.TooLargeError](err); isLarge {
		err = record.CodeRefused.Errorf("run %s has written %s, which is too much to compare while it runs; "+
			"wait for it: devtask logs %[1]s --follow", run.ID, text.Bytes(large.Bytes))
	}
	if tree.Start() != tree.Base { // the task's commits may hold uncommitted work, and are left out
		d.tip = ""
	}
	return d, err
}

// remoteDiff reports false if the task has ended on the worker.
func remoteDiff(ctx context.Context, proj *project.Project, run record.Run) (_ Diff, isAnswered bool, err error) {
	repo, err := proj.RepoAt(ctx, run.Call.Repo)
	if err != nil {
		return Diff{}, false, err
	}
	view, index, remove, err := inScratch(repo)
	if err != nil {
		return Diff{}, false, err
	}
	var answer *remote.LiveDiff
	pack := filepath.Join(filepath.Dir(index), "pack")
	err = disk.Replace(pack, func(w io.Writer) (askErr error) {
		answer, askErr = live.RemoteDiff(ctx, proj, run.ID, w)
		return askErr
	})
	switch {
	case err != nil || answer == nil:
	case answer.Problem != "":
		err = record.CodeRefused.Errorf("runner %s cannot show the files of run %s: %s",
			run.Runner, run.ID, text.Safe(answer.Problem))
	case git.Commit(answer.Tree).IsID() && (answer.Tip == "" || answer.Tip.IsID()):
		if err = view.UnpackFile(ctx, pack); err == nil {
			return Diff{
				repo: view, run: run, remove: remove,
				since: run.Since(), from: run.Since().Tree(), to: answer.Tree, tip: answer.Tip,
			}, true, nil
		}
	}
	remove()
	return Diff{run: run}, answer != nil, err
}

// PackLive is the worker's side of a remote run's live diff. It writes the new objects to w.
func PackLive(ctx context.Context, proj *project.Project, id record.ID, w io.Writer) (remote.LiveDiff, error) {
	d, isLive, err := Live(ctx, proj, id)
	if err != nil {
		return remote.LiveDiff{}, err
	}
	defer d.Close()
	if !isLive {
		return remote.LiveDiff{}, errors.New("it has just ended")
	}
	if d.isEmpty() {
		return remote.LiveDiff{}, nil
	}
	spec := git.PackSpec{Wanted: []string{string(d.to)}, Had: []string{string(d.since), string(d.from)}}
	if d.tip != "" {
		spec.Wanted = append(spec.Wanted, string(d.tip))
	}
	return remote.LiveDiff{Tree: d.to, Tip: d.tip}, d.repo.Pack(ctx, w, spec)
}
