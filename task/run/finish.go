package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree"
)

// remains is what a run in a worktree leaves to be saved.
type remains struct {
	processes
	repo   *project.Repo
	tree   *worktree.Tree
	guards plan.Guards
	wanted wanted
	// isFar is set where the commit is all that is wanted.
	isFar bool
	// reusable is set when the owner saw the run through. Otherwise an earlier save
	// may have got some of the way, and the tree is fit for no other run.
	reusable bool
	// noteBase tells what only the owner knows.
	noteBase func(*feed, outcome) outcome
}

// processes are those that a run's stages started.
type processes struct {
	lease *worktree.Lease
	grace time.Duration
	hurry <-chan struct{}
	// isDaemon is true of those that stay after a run which has ended by itself. It may be nil.
	isDaemon func(pid int) bool
	// closeLogs is called once none of them is left.
	closeLogs func()
}

func (r run) processes(lease *worktree.Lease, h *host) processes {
	p := processes{lease: lease, grace: r.plan.Limits.Grace, hurry: r.hurry, closeLogs: h.Close}
	if tree := h.place.tree; tree != nil && tree.IsMirror && !tree.Jail {
		p.isDaemon = func(pid int) bool { return r.proj.Procs.IsDaemon(pid, lease.Root) }
	}
	return p
}

// finish saves first, checks the save, and deletes last. The owner of a run calls it,
// and so does the sweep that finds the run orphaned. Nothing interrupts it.
func finish(ctx context.Context, f *feed, o outcome, left remains) outcome {
	ctx = context.WithoutCancel(ctx)
	tree := left.tree
	if o.status != record.Pass && o.status != record.Fail {
		left.isDaemon = nil
	}
	var saved *preserve.Saved
	err := catch(func() error {
		stopErr := left.stop(f)
		tree.Recheck()
		if !tree.Held() { // no command has run
			o = harvest(f, o, "", "", nil)
			return stopErr
		}
		if call := f.state().Call; o.memoOf == "" { // a remembered pass has them already
			o = harvest(f, o, tree.Dir, call.Folder, call.Artifacts)
		}
		var saveErr error
		o, saved, saveErr = save(ctx, f, o, left)
		return errors.Join(stopErr, saveErr)
	})
	o = left.noteBase(f, o)
	if err != nil && tree.Held() {
		return o.notSaved(tree.Dir, err)
	}
	if !left.reusable {
		saved = nil
	}
	warnOfCleanup(f, errors.Join(err, catch(func() error { return tearDown(f, o, tree, saved) })))
	o.unfinished = tree.Remains()
	return o
}

// finishInPlace has nothing to save but the artifacts in dir. An orphan has no dir.
func finishInPlace(f *feed, o outcome, left processes, dir string) outcome {
	warnOfCleanup(f, catch(func() error {
		err := left.stop(f)
		var globs []string
		if dir != "" {
			globs = f.state().Call.Artifacts
		}
		o = harvest(f, o, dir, ".", globs)
		return err
	}))
	return o
}

func warnOfCleanup(f *feed, err error) {
	if err != nil {
		f.warn("Cleaning up failed: %v. To try again: devtask sweep", err)
	}
}

// end stores the last record, and gives up the lease unless a sweep has more to do.
func end(f *feed, lease *worktree.Lease, o outcome) record.Run {
	final := f.end(o)
	if o.unfinished {
		lease.Unlock()
	} else {
		lease.Release()
	}
	return final
}

// stop ends whatever the stages left running, so that nothing writes during the save.
func (p processes) stop(f *feed) error {
	names, err := p.lease.Group.StopAndName(p.grace, p.hurry, p.isDaemon)
	if len(names) > 0 {
		f.notice("Stopped what the task left running: %s.", text.List(names))
	}
	p.closeLogs()
	return err
}

// harvest keeps the artifacts. Whatever goes wrong here is only a warning.
func harvest(f *feed, o outcome, root, folder string, globs []string) outcome {
	kept, err := catching(func() (preserve.Artifacts, error) {
		return preserve.Collect(root, folder, globs, artifactsIn(f.folder())), nil
	})
	if err != nil {
		kept.Warnings = append(kept.Warnings, err.Error())
	}
	o.artifacts = kept.Files
	if len(kept.Unmatched) > 0 && o.status == record.Pass {
		f.warn("The task made no artifact that matches %s.", text.List(kept.Unmatched))
	}
	f.warnAll(kept.Warnings)
	if len(kept.Warnings) > 0 {
		o.memoKey = "" // a remembered pass must be able to give all its artifacts
	}
	return o
}

// notSaved is the way out when nothing could be saved: the worktree stays.
func (o outcome) notSaved(dir string, cause error) outcome {
	o.status, o.category = record.Error, record.CategoryCleanup
	o.problem = record.CodeNotSaved.Errorf("the result could not be saved: %v", cause)
	o.kept = dir
	o.unfinished = true
	return o
}

// tearDown records where the result is, and only then lets go of the worktree. Only a
// tree whose last state was seen is parked for another run.
func tearDown(f *feed, o outcome, tree *worktree.Tree, seen *preserve.Saved) error {
	if !tree.Held() && tree.Mirror() != nil { // no command has run in it
		seen = &preserve.Saved{}
	}
	if tree.Held() {
		// With the disk full this may fail; removing the tree makes room for end to try again.
		stored := f.store.Save(f.final(o)) == nil
		if stored && o.result != nil && o.result.Branch == "" {
			_ = f.store.Sync(f.id)
		}
		if err := tree.Saved(); err != nil {
			return fmt.Errorf("the result is saved, but its worktree stays: %w", err)
		}
	}
	return f.step(record.StepTeardown, func() error {
		if seen == nil {
			return tree.Remove()
		}
		return tree.ReturnToPool(seen.Changes)
	})
}
