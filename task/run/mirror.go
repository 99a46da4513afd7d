package run

import (
	"errors"
	"fmt"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/task/run/inputs"
	"devtask/task/run/outputs"
	"devtask/worktree"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// mirrorSource selects the files of the user's checkout that a mirror gets.
func (t treeMaker) mirrorSource(work *checkout.Work) *mirror.Source {
	source := &mirror.Source{
		Root: work.Root, Entries: work.Ignored, Limit: t.Plan.Tree.MirrorLimit, Progress: t.feed.GitProgress(),
		Shares: t.matcher(t.Plan.Provided.Workspace.Share), Excludes: t.matcher(t.Plan.Provided.Workspace.Exclude),
	}
	ours := scan.SetOf(pathsIn(work.Root, []string{filepath.Dir(t.Plan.Tree.Root), t.Plan.Outputs.Dir}))
	workspace := t.Plan.Provided.Workspace
	source.Rules = fmt.Sprintf("%q %q %v", t.Rooted(workspace.Share), t.Rooted(workspace.Exclude), ours)
	if excludes := source.Excludes; len(ours) > 0 {
		source.Excludes = func(path string) bool { return ours.Covers(path) || excludes != nil && excludes(path) }
	}
	return source
}

// matcher returns nil if there are no globs.
func (t treeMaker) matcher(globs []string) func(path string) bool {
	if len(globs) == 0 {
		return nil
	}
	return inputs.NewGlobSet(t.Rooted(globs)).Matches
}

// pathsIn returns those of the absolute paths that are inside root, relative to it.
func pathsIn(root string, paths []string) (inside []string) {
	for _, path := range paths {
		if rel, err := filepath.Rel(root, disk.Resolve(path)); path != "" && err == nil && filepath.IsLocal(rel) {
			inside = append(inside, rel)
		}
	}
	return inside
}

// mirrorRun says how the run uses the outputs of earlier ones.
func (t treeMaker) mirrorRun(work *checkout.Work) mirror.Run {
	p := t.Plan
	run := mirror.Run{
		Earlier: mirror.Earlier{Run: string(p.ID), Task: p.Task, Key: t.feed.State().TaskKey()},
		Follows: string(p.Earlier.After),
		Status: func(id string) mirror.RunStatus {
			earlier, err := t.Project.Store.Load(record.ID(id))
			return mirror.RunStatus{
				IsPruned:       err != nil,
				Discarded:      earlier.IsDiscarded(),
				ResultApplied:  earlier.Result != nil && earlier.Result.Applied,
				OutputsApplied: earlier.Outputs != nil && earlier.Outputs.Applied,
			}
		},
	}
	switch {
	case p.Tree.PoolSize == 0:
		run.Use = mirror.Off
	case p.Tree.Fresh:
		run.Use = mirror.Reset
	case p.IsApplied():
		run.Use, run.AppliesPrograms = mirror.Bypass, outputs.WantedBy(t.Inputs).Programs
	case len(work.Unlike) > 0:
		run.Use = mirror.ReadOnly
	}
	return run
}

// refusalOf returns the message for a worktree that cannot be given what it needs, and nil for any other error.
func refusalOf(err error) error {
	if older, is := errors.AsType[*mirror.OlderCopyError](err); is {
		choices := fmt.Sprintf("Run %s again", text.Safe(older.Task))
		if older.IsUnapplied {
			choices = "To keep its work: devtask apply " + older.Run
		}
		return record.CodeRefused.Errorf("nothing was run, because %v.\n%s. To drop it: devtask discard %s. "+
			"To run on your files alone: --fresh", older, choices, older.Run)
	}
	if errors.As(err, new(*mirror.RefusalError)) || errors.As(err, new(*worktree.SubmoduleError)) {
		return record.CodeWorktreeFailed.Errorf("nothing was run, because %v", err)
	}
	return nil
}
