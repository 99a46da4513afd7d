// Package finish ends a run: it stops the processes, saves the changes, and only then removes or caches the
// worktree. The run's owner calls it, and so does a sweep that finds the run orphaned.
package finish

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
	"devtask/task/run/outputs"
	"devtask/task/run/runstate"
	"devtask/worktree"
)

// Worktree is what a run in a worktree leaves to be saved.
type Worktree struct {
	Processes Processes
	Repo      *project.Repo
	Tree      *worktree.Tree
	Guards    plan.Guards
	Wanted    outputs.Wanted
	// CommitOnly is set on a worker, which needs no branch or patch.
	CommitOnly bool
	// Reusable is false for an orphan. An earlier save may have been interrupted, so its tree must not be cached.
	Reusable bool
	// AddBaseInfo adds to an outcome what only the run's owner knows about its base.
	AddBaseInfo func(runstate.Outcome) runstate.Outcome
}

// Processes are those that a run's stages started.
type Processes struct {
	Lease *worktree.Lease
	Grace time.Duration
	Hurry <-chan struct{}
	// IsDaemon reports whether a process may outlive a run that ended by itself. It may be nil.
	IsDaemon func(pid int) bool
	// CloseLogs is called once none of them is left.
	CloseLogs func()
}

// InWorktree saves the changes, checks the save, and only then removes or caches the worktree. It ignores cancellation.
func InWorktree(ctx context.Context, f *runstate.Feed, o runstate.Outcome, left Worktree) runstate.Outcome {
	ctx = context.WithoutCancel(ctx)
	tree := left.Tree
	if o.Status != record.Pass && o.Status != record.Fail {
		left.Processes.IsDaemon = nil
	}
	var saved *preserve.Saved
	err := runstate.Catch(func() error {
		stopErr := left.Processes.stop(f)
		tree.Recheck()
		if !tree.Held() { // no command has run
			o = collectArtifacts(f, o, "", "", nil)
			return stopErr
		}
		if call := f.State().Call; o.MemoOf == "" { // a remembered pass has them already
			o = collectArtifacts(f, o, tree.Dir, call.Folder, call.Artifacts)
		}
		var saveErr error
		o, saved, saveErr = save(ctx, f, o, left)
		return errors.Join(stopErr, saveErr)
	})
	o = left.AddBaseInfo(o)
	if err != nil && tree.Held() {
		return notSaved(o, tree.Dir, err)
	}
	if !left.Reusable {
		saved = nil
	}
	warnOfCleanup(f, errors.Join(err, runstate.Catch(func() error { return tearDown(f, o, tree, saved) })))
	o.NeedsSweep = tree.Remains()
	return o
}

// InPlace has nothing to save but the artifacts in dir. An orphan has no dir.
func InPlace(f *runstate.Feed, o runstate.Outcome, left Processes, dir string) runstate.Outcome {
	warnOfCleanup(f, runstate.Catch(func() error {
		err := left.stop(f)
		var globs []string
		if dir != "" {
			globs = f.State().Call.Artifacts
		}
		o = collectArtifacts(f, o, dir, ".", globs)
		return err
	}))
	return o
}

func warnOfCleanup(f *runstate.Feed, err error) {
	if err != nil {
		f.Warn("Cleaning up failed: %v. To try again: devtask sweep", err)
	}
}

// End stores the last record, and gives up the lease unless a sweep has more to do.
func End(f *runstate.Feed, lease *worktree.Lease, o runstate.Outcome) record.Run {
	final := f.End(o)
	if o.NeedsSweep {
		lease.Unlock()
	} else {
		lease.Release()
	}
	return final
}

// stop ends whatever the stages left running, so that nothing writes during the save.
func (p Processes) stop(f *runstate.Feed) error {
	names, err := p.Lease.Group.StopAndName(p.Grace, p.Hurry, p.IsDaemon)
	if len(names) > 0 {
		f.Notice("Stopped what the task left running: %s.", text.List(names))
	}
	p.CloseLogs()
	return err
}

// collectArtifacts keeps the artifacts. Whatever goes wrong here is only a warning.
func collectArtifacts(f *runstate.Feed, o runstate.Outcome, root, dir string, globs []string) runstate.Outcome {
	var kept preserve.Artifacts
	err := runstate.Catch(func() error {
		kept = preserve.Collect(root, dir, globs, runstate.ArtifactsIn(f.Dir()))
		return nil
	})
	if err != nil {
		kept.Warnings = append(kept.Warnings, err.Error())
	}
	o.Artifacts = kept.Files
	if len(kept.Unmatched) > 0 && o.Status == record.Pass {
		f.Warn("The task made no artifact that matches %s.", text.List(kept.Unmatched))
	}
	f.WarnAll(kept.Warnings)
	if len(kept.Warnings) > 0 {
		o.MemoKey = "" // a remembered pass must be able to give all its artifacts
	}
	return o
}

// notSaved is the outcome when the save fails. The worktree is kept.
func notSaved(o runstate.Outcome, dir string, cause error) runstate.Outcome {
	o.Status, o.Category = record.Error, record.CategoryCleanup
	o.Problem = record.CodeNotSaved.Errorf("the result could not be saved: %v", cause)
	o.KeptWorktree = dir
	o.NeedsSweep = true
	return o
}

// tearDown stores the record with the result in it, and only then removes the worktree. It caches the tree
// instead if its final state is known.
func tearDown(f *runstate.Feed, o runstate.Outcome, tree *worktree.Tree, seen *preserve.Saved) error {
	if !tree.Held() && tree.Mirror() != nil { // no command has run in it
		seen = &preserve.Saved{}
	}
	if tree.Held() {
		// On a full disk this may fail. Removing the tree makes room for End to try again.
		stored := f.Store.Save(f.Final(o)) == nil
		if stored && o.Result != nil && o.Result.Branch == "" {
			_ = f.Store.Sync(f.ID)
		}
		if err := tree.Saved(); err != nil {
			return fmt.Errorf("the result is saved, but its worktree stays: %w", err)
		}
	}
	return f.Step(record.StepTeardown, func() error {
		if seen == nil {
			return tree.Remove()
		}
		return tree.ReturnToPool(seen.Changes)
	})
}

// Unused ends a run in whose worktree no command ran. A mirror is cached.
func Unused(f *runstate.Feed, o runstate.Outcome, left Worktree) runstate.Outcome {
	o = left.AddBaseInfo(o)
	warnOfCleanup(f, runstate.Catch(func() error { return tearDown(f, o, left.Tree, nil) }))
	o.NeedsSweep = left.Tree.Remains()
	return o
}
