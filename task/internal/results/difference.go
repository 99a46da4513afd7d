package results

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/checkout"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/internal/site"
	"devtask/task/record"
	"devtask/worktree"
)

const (
	// glancePatience bounds a look at a live run, with the wait for one that is ending.
	glancePatience = time.Minute
	glancePause    = 25 * time.Millisecond
	// glanceTries is how often git may trip over a file that is being written.
	glanceTries = 4
)

// difference is two trees to show, which last until close. With no trees nothing differs.
type difference struct {
	repo     git.Repo
	from, to git.Tree
	// run is the run that it is of, and since..tip has that run's commits.
	run        record.Run
	since, tip git.Commit
	notices    []string
	remove     func()
}

func (d difference) close() {
	if d.remove != nil {
		d.remove()
	}
}

func (d difference) isEmpty() bool { return d.to == "" }

// scratchIn makes a scratch folder in a home that need not exist yet.
func scratchIn(home string) (dir string, remove func(), err error) {
	area, err := disk.MakeArea(home)
	if err != nil {
		return "", nil, err
	}
	return area.Scratch()
}

// inScratch is a repository whose index and new objects go with a folder.
func inScratch(repo *site.Repo) (_ git.Repo, index string, remove func(), err error) {
	scratch, remove, err := scratchIn(repo.Home())
	if err != nil {
		return git.Repo{}, "", nil, err
	}
	objects, index := filepath.Join(scratch, "objects"), filepath.Join(scratch, "index")
	if err = os.Mkdir(objects, 0o700); err != nil {
		remove()
		return git.Repo{}, "", nil, err
	}
	view := repo.WritingObjectsTo(objects).With("lfs.storage="+filepath.Join(scratch, "lfs"), "core.looseCompression=1")
	return view.OnIndex(index), index, remove, nil
}

// differenceOf is what a run has changed, or has changed so far.
func differenceOf(ctx context.Context, s *site.Site, id record.ID) (difference, error) {
	if d, isLive, err := liveDifference(ctx, s, id); isLive || err != nil {
		return d, err
	}
	r, err := resultOf(ctx, s, id)
	switch {
	case changedNothing(err):
		return difference{run: r.Run}, nil
	case err != nil:
		return difference{}, err
	}
	return difference{
		repo: r.repo.Repo, from: r.Since().Tree(), to: r.commit.Tree(), run: r.Run, since: r.Since(), tip: r.commit,
	}, nil
}

func liveDifference(ctx context.Context, s *site.Site, id record.ID) (_ difference, isLive bool, err error) {
	ctx, stop := context.WithTimeoutCause(ctx, glancePatience, record.CodeRefused.Errorf(
		"the files of run %s could not be read in time; wait for it: devtask logs %[1]s --follow", id))
	defer stop()
	hasBegun := func(stage record.Stage) bool { return !stage.StartedAt.IsZero() && stage.CarriedFrom == "" }
	for failures := 0; ctx.Err() == nil; time.Sleep(glancePause) {
		run, err := s.Load(id)
		if err != nil || run.Status != record.Running || !run.Isolated {
			return difference{}, false, err
		}
		if run.Runner != "" && slices.ContainsFunc(run.AllStages(), hasBegun) {
			return glanceFar(ctx, s, run)
		}
		tree, held := worktree.Peek(s.Home, string(id))
		if !held && !slices.ContainsFunc(run.AllStages(), hasBegun) && run.Result == nil && failures == 0 {
			return difference{run: run}, true, nil
		}
		if !held {
			continue // it is saved, and about to say where
		}
		d, err := glanceAt(ctx, s, run, &tree)
		// A tree that was let go meanwhile may have been emptied, or be another run's.
		_, held = worktree.Peek(s.Home, string(id))
		if held && err == nil {
			return d, true, nil
		}
		d.close()
		failures++
		if held && ctx.Err() == nil && (failures >= glanceTries || errors.As(err, new(*record.Problem))) {
			return difference{}, true, fmt.Errorf("cannot read the files of run %s while it runs: %w", id, err)
		}
	}
	return difference{}, true, context.Cause(ctx)
}

func glanceAt(ctx context.Context, s *site.Site, run record.Run, tree *checkout.Checkout) (difference, error) {
	repo, err := s.RepoAt(ctx, run.Call.Repo)
	if err != nil {
		return difference{}, err
	}
	gitConfig, err := repo.GitConfig()
	if err != nil {
		return difference{}, err
	}
	view, index, remove, err := inScratch(repo)
	if err != nil {
		return difference{}, err
	}
	d := difference{repo: view, run: run, since: tree.Base, remove: remove}
	if run.Origin != nil {
		d.since = run.Origin.Commit
	}
	d.from = d.since.Tree()
	// Git is never started in the task's own git dir, whose settings the task may have chosen.
	name := "worktrees/" + filepath.Base(tree.Admin) + "/HEAD"
	if head, found, _ := repo.Resolve(ctx, name); found && tree.Start() == tree.Base {
		d.tip = head
	}
	reader := view.Guarded(gitConfig, tree.Jail).OnTree(tree.Dir, index)
	// core.fileMode describes the checkout's file system, and this may be another.
	if scan.Lstat(tree.Manifest()).Mode&0o111 == 0 {
		reader = reader.With("core.fileMode=true")
	}
	d.to, err = glance{repo: reader, of: tree}.tree(ctx)
	return d, err
}

// comparableResult is a run's result, or its base if it changed nothing.
func comparableResult(ctx context.Context, s *site.Site, id record.ID) (result, error) {
	r, err := resultOf(ctx, s, id)
	if changedNothing(err) && r.Isolated && r.Base != nil {
		return withoutResult(ctx, s, r.Run)
	}
	return r, err
}

// differenceBetween leads from one result to another. If their bases differ, the first is
// carried over to the base of the second, so that only what the tasks did is compared.
func differenceBetween(ctx context.Context, s *site.Site, first, second record.ID) (difference, error) {
	a, err := comparableResult(ctx, s, first)
	if err != nil {
		return difference{}, err
	}
	b, err := comparableResult(ctx, s, second)
	if err != nil {
		return difference{}, err
	}
	if a.repo.Common != b.repo.Common {
		return difference{}, record.CodeUsage.Errorf(
			"runs %s and %s are of different repositories; read each by itself: devtask diff %[1]s", first, second)
	}
	d := difference{repo: b.repo.Repo, from: a.commit.Tree(), to: b.commit.Tree()}
	if a.Since() == b.Since() || a.Since() == b.commit || b.Since() == a.commit {
		return d, nil
	}
	if d.repo, _, d.remove, err = inScratch(b.repo); err != nil {
		return difference{}, err
	}
	if err = d.carryOver(ctx, a, b); err != nil {
		d.close()
		return difference{}, err
	}
	return d, nil
}

func (d *difference) carryOver(ctx context.Context, a, b result) error {
	apart, err := d.repo.Diff(ctx, a.Since().Tree(), b.Since().Tree())
	if err != nil || len(apart) == 0 {
		return err
	}
	merged, err := d.repo.MergeThrough(ctx, a.Since().Tree(), b.Since().Tree(), a.commit.Tree(), false)
	if err != nil {
		return err
	}
	d.from = merged.Tree
	notice := fmt.Sprintf("The runs began on different code (%s and %s). That difference is left out",
		a.Since().Short(), b.Since().Short())
	if len(merged.Conflicts) == 0 {
		d.notices = []string{notice + "."}
		return nil
	}
	d.notices = []string{fmt.Sprintf("%s, except in %s, where it overlaps with what run %s did.",
		notice, text.List(merged.Paths()), a.ID)}
	back, err := d.repo.Diff(ctx, merged.Tree, a.commit.Tree())
	if err != nil {
		return err
	}
	conflicts := scan.SetOf(merged.Paths())
	var entries []git.IndexEntry
	for _, change := range back {
		if conflicts.Covers(change.Path) || merged.IsMovedAside(change.Path) {
			entries = append(entries, git.IndexEntry{Path: change.Path, Mode: change.New, Object: change.Object})
		}
	}
	d.from, err = d.repo.TreeWith(ctx, merged.Tree, entries)
	return err
}
