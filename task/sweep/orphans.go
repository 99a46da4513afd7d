package sweep

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"devtask/internal/git"
	"devtask/task/history"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run/finish"
	"devtask/worktree"
)

// orphanGrace bounds how long a dead run's children may hold up a new run.
const orphanGrace = 2 * time.Second

// RecoverOrphans finishes the runs whose owners have died.
func RecoverOrphans(ctx context.Context, proj *project.Project) Report {
	leases, problems := worktree.Orphans(proj.Home)
	swept := Report{Version: record.Version, Runs: []record.Run{}, Warnings: problems}
	migrateMirrors(ctx, proj, &swept)
	for _, lease := range leases {
		// Called from a stage, it would save the result into that worktree's own git.
		if ctx.Err() != nil || proj.Caller != nil && lease.Root != "" {
			lease.Unlock()
			continue
		}
		run, finished, err := recoverOrphan(context.WithoutCancel(ctx), proj, lease)
		if err != nil {
			lease.Unlock()
			swept.warn("Skipped run %s: %v.", lease.Run, err)
		}
		if finished {
			swept.Runs = append(swept.Runs, run)
		}
	}
	return swept
}

// recoverOrphan finishes one run. If that has nothing to save, it only cleans up after it.
func recoverOrphan(
	ctx context.Context, proj *project.Project, lease *worktree.Lease,
) (_ record.Run, finished bool, err error) {
	id := record.ID(lease.Run)
	stored, loadErr := proj.Store.Load(id)
	orphan := finish.Orphan{Record: stored, Lease: lease, Grace: min(proj.Settings().Grace, orphanGrace)}
	if lease.Root != "" {
		orphan.Repo, err = proj.RepoAt(ctx, lease.Repo)
		if err != nil {
			return stored, false, err
		}
		orphan.Repo.BreakLocks(git.RunRef(lease.Run, ""))
		_ = orphan.Repo.FinishHiding(ctx, lease.Run) // else the next pin does
		orphan.Tree, err = worktree.Reclaim(orphan.Repo.Repo, lease)
		if err != nil {
			return stored, false, err
		}
	}
	tree := orphan.Tree
	held := tree != nil && tree.Held()
	switch {
	case errors.Is(loadErr, fs.ErrNotExist) && !held:
		// It died before it had a record, or its directory was deleted.
		forget := func() error { return Drop(ctx, proj, []history.Summary{{ID: id, Repo: lease.Repo, Pins: true}}) }
		return stored, false, cleanUp(orphan, forget)
	case loadErr != nil:
		// The record is lost, but the work can still be saved.
		orphan.Record = recordFor(lease)
		_ = os.MkdirAll(lease.Dir, 0o700)
	case stored.Status != record.Running && (stored.Worktree == "" || !held):
		// It died after its verdict was stored.
		return stored, false, cleanUp(orphan, func() error { return nil })
	}
	if held && orphan.Record.Base == nil {
		orphan.Record.Base = &record.Base{
			From: string(tree.Base), Ref: tree.Base.Short(), Commit: tree.Base, Snapshot: tree.Snapshot,
		}
	}
	return orphan.Finish(ctx, proj.Store), true, nil
}

// recordFor makes a replacement for a lost record.
func recordFor(lease *worktree.Lease) record.Run {
	return record.Run{
		Version: record.Version, ID: record.ID(lease.Run), Kind: record.KindRun, Task: "unknown",
		Isolated: lease.Root != "", StartedAt: lease.Started, Dir: lease.Dir, Stages: []record.Stage{},
		Call:     record.Call{Folder: ".", Repo: lease.Repo, Patch: true},
		Warnings: []string{"The run's record was damaged or gone, and has been recreated."},
	}
}

// cleanUp removes what is left of a run that has nothing to save. The lease is released last, so that the next
// sweep retries whatever fails here.
func cleanUp(orphan finish.Orphan, dropRecord func() error) error {
	if err := orphan.Lease.Group.Stop(orphan.Grace, nil); err != nil {
		return err
	}
	if tree := orphan.Tree; tree != nil {
		var err error
		if tree.Held() {
			err = tree.Saved()
		}
		if err := errors.Join(err, tree.Remove()); err != nil {
			return err
		}
	}
	if err := dropRecord(); err != nil {
		return err
	}
	orphan.Lease.Release()
	return nil
}
