package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
)

// Swept is what a sweep did.
type Swept struct {
	Version int `json:"version"`
	// Runs are the orphans, and the kept worktrees, that it dealt with.
	Runs []record.Run `json:"runs"`
	// Deleted are the merged branches.
	Deleted []DeletedBranch `json:"deletedBranches,omitempty"`
	// Dropped counts the parked trees that it removed.
	Dropped  int      `json:"droppedTrees,omitempty"`
	Notices  []string `json:"notices,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// DeletedBranch is a branch that the target contains, with where it was.
type DeletedBranch struct {
	Name   string     `json:"name"`
	Commit git.Commit `json:"commit"`
}

// Notes says it in sentences.
func (s Swept) Notes() []string {
	var notes []string
	for _, run := range s.Runs {
		what := fmt.Sprintf("Recovered run %s of %s", run.ID, run.Task)
		switch result := run.Result; {
		case run.Worktree != "":
			notes = append(notes, fmt.Sprintf("Run %s of %s is still not saved (%s). Its worktree stays: %s", run.ID, run.Task, run.Error.Message, run.Worktree))
		case result == nil:
			notes = append(notes, what+", which had changed nothing.")
		default:
			where := cmp.Or(result.Branch, result.Patch, string(result.Ref), text.List(result.Extras))
			notes = append(notes, fmt.Sprintf("%s: saved %s in %s.", what, text.Count(result.Files, "file"), where))
		}
	}
	for _, branch := range s.Deleted {
		notes = append(notes, fmt.Sprintf("Deleted the merged branch %s (was %s).", branch.Name, branch.Commit.Short()))
	}
	if s.Dropped > 0 {
		notes = append(notes, "Removed "+text.Count(s.Dropped, "parked worktree")+".")
	}
	return slices.Concat(notes, s.Notices, s.Warnings)
}

// Sweep recovers orphans and killed applies, and applies the limits. With pool it also
// empties the pool, and with merged it deletes our branches that the target contains.
func (e *Engine) Sweep(ctx context.Context, pool, merged bool) (Swept, error) {
	applies := e.RecoverApplies(ctx)
	swept, settings := e.recoverOrphans(ctx), e.Settings()
	swept.Notices = append(swept.Notices, applies...)
	warn := func(message string) { swept.Warnings = append(swept.Warnings, message) }
	if pool {
		settings.PoolSize = 0
	}
	if e.site != nil {
		roots := []string{e.worktreeRoot(e.site, settings)}
		if pool {
			roots = append(roots, e.taskRoots(ctx)...)
		}
		for _, root := range slices.Compact(slices.Sorted(slices.Values(roots))) {
			swept.Dropped += e.tidy(root, settings.PoolSize, warn)
		}
	}
	var err error
	if merged {
		err = e.deleteMerged(ctx, &swept)
	}
	e.prune(ctx, settings.KeepRuns, nil, warn)
	return swept, err
}

// taskRoots are the folders of the slots that the project's tasks use.
func (e *Engine) taskRoots(ctx context.Context) []string {
	var roots []string
	for _, t := range e.Project.Tasks {
		if site, err := e.siteAt(ctx, t.Repo); err == nil {
			roots = append(roots, e.worktreeRoot(site, e.SettingsOf(t)))
		}
	}
	return roots
}

// recoverOrphans finishes the runs whose owners have died.
func (e *Engine) recoverOrphans(ctx context.Context) Swept {
	orphans, problems := worktree.Orphans(e.home)
	swept := Swept{Version: record.Version, Runs: []record.Run{}, Warnings: problems}
	for _, lease := range orphans {
		if ctx.Err() != nil {
			lease.Unlock()
			continue
		}
		run, err := e.recoverOrphan(context.WithoutCancel(ctx), lease)
		if err != nil {
			lease.Unlock()
			swept.Warnings = append(swept.Warnings, fmt.Sprintf("Skipped run %s: %v.", lease.Run, err))
		} else if run != nil {
			swept.Runs = append(swept.Runs, *run)
		}
	}
	return swept
}

func (e *Engine) recoverOrphan(ctx context.Context, lease *worktree.Lease) (*record.Run, error) {
	id := record.ID(lease.Run)
	stored, loadErr := e.store.Load(id)
	r := (&batch{console: silence{}, control: NewControl()}).newRun(Job{engine: e, Settings: e.Settings(), Record: stored})
	r.id, r.lease, r.orphan = id, lease, true
	r.Settings.Grace = min(r.Settings.Grace, orphanGrace)
	if lease.Root != "" {
		var err error
		if r.site, err = e.siteAt(ctx, lease.Repo); err != nil {
			return nil, err
		}
		if r.tree, err = worktree.Reclaim(r.site.repo, lease); err != nil {
			return nil, err
		}
	}
	held := r.tree != nil && r.tree.Held()
	switch {
	case errors.Is(loadErr, fs.ErrNotExist) && !held:
		// It died before it had a record, or its folder was deleted.
		return nil, r.cleanUpAfter(func() error {
			return e.drop(ctx, []history.Summary{{ID: id, Repo: lease.Repo, Pins: true}})
		})
	case loadErr != nil:
		// The record is lost, and the work need not be.
		r.Record = record.Run{
			Version: record.Version, ID: id, Task: "unknown", Isolated: r.tree != nil, StartedAt: lease.Started, Dir: lease.Folder,
			Stages: []record.Stage{}, Call: record.Call{Folder: ".", Repo: lease.Repo, Patch: true},
			Warnings: []string{"The run's record was damaged or gone, and has been made anew."},
		}
		_ = os.MkdirAll(lease.Folder, 0o700)
	case stored.Status != record.Running && (stored.Worktree == "" || !held):
		// It died after its verdict was stored.
		return nil, r.cleanUpAfter(nil)
	}
	if held && r.Record.Base == nil {
		r.Record.Base = &record.Base{From: string(r.tree.Base), Ref: r.tree.Base.Short(), Commit: r.tree.Base, Snapshot: r.tree.Snapshot}
	}
	r.current, r.outcome.status = r.Record, record.Orphaned
	_, r.seq = e.store.Replay(r.Record)
	r.journal, _ = e.store.Journal(id)
	r.finish(ctx)
	return new(r.state()), nil
}

// orphanGrace bounds how long a dead run's children may hold up a new run.
const orphanGrace = 2 * time.Second

// cleanUpAfter removes what is left of a run that has nothing to save.
func (r *run) cleanUpAfter(also func() error) error {
	err := r.lease.Family.Stop(r.Settings.Grace, nil)
	if err == nil && r.tree != nil {
		if r.tree.Held() {
			err = r.tree.Saved()
		}
		err = errors.Join(err, r.tree.Remove())
	}
	if err == nil && also != nil {
		err = also()
	}
	if err == nil {
		r.lease.Release()
	}
	return err
}

// silence is the console of a sweep.
type silence struct{ stage.Console }

func (silence) Begin([]Job)                {}
func (silence) Event(record.Event)         {}
func (silence) Progress(record.ID, string) {}
func (silence) Note(string)                {}
