package task

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"

	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
)

// stopChildren ends whatever the stages left running, so that nothing writes
// during the save.
func (r *run) stopChildren() error {
	if r.host == nil && !r.orphan {
		return nil
	}
	stopped, err := r.lease.Family.StopAndName(r.Settings.Grace, r.control.hurry)
	if len(stopped) > 0 {
		r.notice("Stopped what the task left running: %s. A daemon that should outlive a run must be started outside devtask.", text.List(stopped))
	}
	if r.host != nil {
		r.host.Close()
		return err
	}
	for _, s := range r.state().AllStages() {
		if s.Log != "" {
			_ = stage.Seal(s.Log) // unsealed, it can still be read
		}
	}
	return err
}

// harvest keeps the artifacts. Whatever goes wrong here is only a warning.
func (r *run) harvest() {
	now := r.state()
	if r.host == nil && !r.orphan {
		return
	}
	root, folder, globs := "", now.Call.Folder, now.Call.Artifacts
	switch {
	case r.tree != nil && r.tree.Held():
		root = r.tree.Dir
	case r.host != nil:
		root, folder = r.host.Dir, "."
	default:
		globs = nil
	}
	var kept preserve.Harvest
	if err := guard(func() error {
		kept = preserve.Collect(root, folder, globs, filepath.Join(now.Dir, "artifacts"))
		return nil
	}); err != nil {
		kept.Warnings = append(kept.Warnings, err.Error())
	}
	r.outcome.artifacts = kept.Files
	if len(kept.Unmatched) > 0 && r.outcome.status == record.Pass {
		r.warn("The task made no artifact that matches %s.", text.List(kept.Unmatched))
	}
	if r.tell(nil, kept.Warnings); len(kept.Warnings) > 0 {
		r.outcome.memoKey = "" // a remembered pass must be able to give all its artifacts
	}
}

func (r *run) save(ctx context.Context) error {
	if r.tree == nil || !r.tree.Held() {
		return nil
	}
	if r.shared != nil {
		after := r.readShared(ctx)
		defer func() {
			visited := cmp.Or(r.saved, &preserve.Saved{}).Visited
			r.tell(nil, (<-after).Changes(ctx, *r.shared, visited, r.state().Dir))
		}()
	}
	return r.step(record.StepSave, func() (string, error) {
		now := r.state()
		gitConfig, _ := r.site.config() // without it the save is unsigned, and still a save
		saved, err := preserve.Save(ctx, preserve.Request{
			Repo: r.site.repo, Config: gitConfig, Checkout: &r.tree.Checkout, Run: string(r.id), Task: now.Task, Folder: now.Dir,
			Spare: filepath.Join(worktree.Spare(r.lease.Root), string(r.id)), Repeat: r.orphan,
			Branch: !now.Call.Patch && !r.tree.Snapshot,
			Judge:  func(work preserve.Work) preserve.Label { return r.judge(ctx, work) },
		})
		if err != nil {
			return "", err
		}
		r.noteSaved(saved)
		return "", nil
	})
}

func (r *run) noteSaved(saved preserve.Saved) {
	r.saved = &saved
	r.outcome.newData += saved.NewData
	r.tell(saved.Notices, saved.Warnings)
	if saved.Commit != "" || saved.Patch != "" || len(saved.Extras) > 0 {
		r.outcome.result = &record.Result{
			Branch: saved.Branch, Commit: saved.Commit, Patch: saved.Patch, Files: len(saved.Files),
			Ref: saved.Ref, Tree: saved.Tree, Digest: saved.Digest, Extras: saved.Extras,
		}
	}
	const mostIgnored = 50
	artifacts := make([]string, len(r.outcome.artifacts))
	for i, artifact := range r.outcome.artifacts {
		artifacts[i] = filepath.Join(r.Record.Call.Folder, artifact)
	}
	kept, holders := scan.SetOf(artifacts), scan.Parents(artifacts)
	dropped := slices.DeleteFunc(saved.Ignored, func(path string) bool { return kept[path] || holders[filepath.Clean(path)] })
	r.outcome.ignored = dropped[:min(len(dropped), mostIgnored)]
}

// keepWorktree is the way out when nothing could be saved.
func (r *run) keepWorktree(cause error) {
	o := &r.outcome
	o.status, o.category, o.kept = record.Error, record.CategoryCleanup, r.tree.Dir
	o.problem = record.CodeNotSaved.Errorf("the result could not be saved: %v", cause)
}

// tearDown records where the result is, and only then lets go of the worktree.
func (r *run) tearDown() error {
	if r.noteExcluded(); r.tree == nil {
		return nil
	}
	if r.tree.Held() {
		// With the disk full this may fail; removing the tree makes room for end to try again.
		if r.engine.store.Save(r.final()) == nil && r.outcome.result != nil && r.outcome.result.Branch == "" {
			_ = r.engine.store.Sync(r.id)
		}
		if err := r.tree.Saved(); err != nil {
			return fmt.Errorf("the result is saved, but its worktree stays: %w", err)
		}
	}
	return r.step(record.StepTeardown, func() (string, error) {
		// Only a tree whose last state we have seen is fit for another run.
		if r.saved != nil && !r.orphan {
			return "", r.tree.Park(r.saved.Changes)
		}
		return "", r.tree.Remove()
	})
}

// end stores the last record, and gives up the lease unless a sweep has more to do.
func (r *run) end() {
	for _, release := range r.released {
		release()
	}
	final := r.final()
	if final.Dir != "" {
		_ = syscall.Rmdir(filepath.Join(final.Dir, "artifacts")) // if it is empty
		if err := r.engine.store.Save(final); err != nil {
			final.Warnings = append(slices.Clip(final.Warnings), fmt.Sprintf("The run's record could not be stored: %v.", err))
		}
	}
	r.emit(record.Event{Type: record.RunEnded, Record: &final})
	r.journal.Close()
	switch {
	case r.lease == nil:
	case r.tree != nil && r.tree.Remains():
		r.lease.Unlock()
	default:
		r.lease.Release()
	}
}
