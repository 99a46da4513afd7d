package run

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/git"
	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/worktree"
	"devtask/worktree/mirror"
)

// hit is an earlier pass that stands for this run. The run's folder has its artifacts
// and its outputs.
type hit struct {
	outcome
	earlier record.Run
	// changes are to outputs that git does not ignore, which this run's base lacks.
	changes []git.Change
	// list has its outputs. BySources is set when the key has only the task's sources.
	list      apply.Outputs
	bySources bool
}

// recall finds a pass of the same task on the same everything. Tree is nil while the run
// has none, and then a pass whose outputs must be written into one is not found.
func (r run) recall(ctx context.Context, key memoKey, b base, tree *worktree.Tree) (hit, bool) {
	if r.call.Remembers != nil && key.digest != "" {
		return hit{outcome: outcome{status: record.Pass}}, r.call.Remembers(key.digest)
	}
	// A remembered pass saves nothing, and a follow-up must save what it carries.
	if key.digest == "" || !r.plan.Memo.Recall || r.plan.CarriesChanges() || r.wantedOutputs().programs {
		return hit{}, false
	}
	runs, _ := r.proj.Store.List()
	for _, summary := range runs {
		if summary.MemoKey != key.digest {
			continue
		}
		if ctx.Err() != nil {
			break
		}
		if summary.Status != record.Pass {
			break // it has failed since, so the pass is in doubt
		}
		earlier, err := r.proj.Store.Load(summary.ID)
		if err != nil || r.plan.Tree.Fresh && !ranCold(earlier) ||
			earlier.MemoBranch != key.branch && key.readsBranch() {
			continue
		}
		found := hit{earlier: earlier, bySources: key.sources != nil}
		var isWhole bool
		found.list, isWhole = outputsToRepeat(earlier, found.bySources, r.plan.IsApplied())
		if !isWhole || found.bySources && !r.canRestore(ctx, &found, b, tree) ||
			r.plan.Base.Mirror && !r.fitsMirror(ctx, found, tree) {
			continue
		}
		found.outcome, err = r.inherit(ctx, found, key)
		if err == nil {
			return found, true
		}
	}
	return hit{}, false
}

// ranCold reports whether a run began with nothing from any other.
func ranCold(run record.Run) bool {
	return run.MemoOf == "" && slices.ContainsFunc(run.Steps, func(s record.Step) bool {
		return s.Name == record.StepCheckout && s.Detail == cold
	})
}

// inherit gives this run all that the earlier one kept, or nothing. From then on that may be pruned.
func (r run) inherit(ctx context.Context, h hit, key memoKey) (outcome, error) {
	earlier := h.earlier
	o := outcome{
		status: record.Pass, memoKey: key.digest, memoBranch: key.branch, memoOf: cmp.Or(earlier.MemoOf, earlier.ID),
		artifacts: earlier.Artifacts, onlyOutputs: true,
	}
	if key.sources != nil {
		o.memoSources = key.sources.named
	}
	folder := r.feed.folder()
	err := copyArtifacts(ctx, earlier, folder)
	if err == nil && !r.plan.Base.Mirror { // a mirror's are found in its tree
		o.outputs, err = inheritOutputs(ctx, h, r.feed.state())
	}
	if err != nil {
		return o, errors.Join(err, r.proj.Home.Remove(artifactsIn(folder)), r.proj.Home.Remove(apply.CopiesIn(folder)))
	}
	return o, nil
}

func copyArtifacts(ctx context.Context, earlier record.Run, folder string) error {
	from, into := artifactsIn(earlier.Dir), artifactsIn(folder)
	for _, artifact := range earlier.Artifacts {
		if err := mirror.CopyTree(ctx, filepath.Join(from, artifact), filepath.Join(into, artifact)); err != nil {
			return err
		}
	}
	return nil
}

// canRestore notes in a hit what this run lacks of its outputs, which no key with sources
// covers. It reports whether that can be made up for.
func (r run) canRestore(ctx context.Context, h *hit, b base, tree *worktree.Tree) bool {
	var fits bool
	h.changes, fits = r.changesToRepeat(ctx, h.earlier, b)
	if !fits {
		return false
	}
	if tree == nil {
		return len(h.changes) == 0
	}
	// What has come to be ignored would enter no result.
	added := slices.DeleteFunc(slices.Clone(h.changes), func(c git.Change) bool { return c.Old != git.ModeAbsent })
	if len(added) > 0 {
		ignored, err := b.repo.OnTree(tree.Dir, tree.Index()).Ignored(ctx, git.ChangedPaths(added))
		if err != nil || len(ignored) > 0 {
			return false
		}
	}
	return true
}

// changesToRepeat is for the outputs that git does not ignore. They fit if they are as the
// earlier run left them, or as it found them: what it would do to any others is not known.
func (r run) changesToRepeat(ctx context.Context, earlier record.Run, b base) (_ []git.Change, fits bool) {
	globs := r.rooted(r.plan.Outputs.Globs)
	hasOutputsOf := func(commit git.Commit) bool {
		if len(globs) == 0 || commit == b.commit {
			return true
		}
		changes, err := b.repo.Diff(ctx, commit.Tree(), b.commit.Tree())
		isOutput := func(c git.Change) bool { return config.Matches(globs, c.Path) }
		return err == nil && !slices.ContainsFunc(changes, isOutput)
	}
	before := earlier.Base.Commit
	switch {
	case earlier.Result == nil:
		return nil, hasOutputsOf(before)
	case hasOutputsOf(earlier.Result.Commit):
		return nil, true
	case !hasOutputsOf(before):
		return nil, false
	}
	changes, err := b.repo.Diff(ctx, before.Tree(), earlier.Result.Commit.Tree())
	movesSubmodule := func(c git.Change) bool { return c.Old == git.ModeGitlink || c.New == git.ModeGitlink }
	return changes, err == nil && !slices.ContainsFunc(changes, movesSubmodule)
}

// repeat shows the stages as they passed.
func (h hit) repeat(f *feed) outcome {
	for _, s := range h.earlier.Stages {
		s.CarriedFrom = h.memoOf
		f.emit(record.Event{Type: record.StageChanged, Stage: &s})
	}
	return h.outcome
}

// finishRemembered leaves a worktree as the task would have, so that the outputs which git
// does not ignore are saved as any result is, and a mirror's next run finds the others.
func (r run) finishRemembered(ctx context.Context, h hit, left remains) outcome {
	if !r.plan.Base.Mirror {
		h.list.Files = nil
	}
	if len(h.changes)+len(h.list.Files) == 0 {
		return finishUnused(r.feed, h.repeat(r.feed), left)
	}
	err := catch(func() error {
		if _, err := r.hydrate(ctx, left.repo, left.tree); err != nil {
			return err
		}
		if err := errors.Join(h.writeChanges(ctx, left), h.writeOutputs(ctx, left.tree)); err != nil {
			return record.CodeInfra.Errorf("the outputs of run %s could not be restored: %v. "+
				"To run the task instead: --no-cache", h.earlier.ID, err)
		}
		return nil
	})
	if err != nil {
		return finish(ctx, r.feed, r.verdict(ctx, err), left)
	}
	return finish(ctx, r.feed, h.repeat(r.feed), left)
}

func (h hit) writeChanges(ctx context.Context, left remains) error {
	var entries []git.IndexEntry
	var paths []string
	for _, change := range h.changes {
		if change.New != git.ModeAbsent {
			entries = append(entries, git.IndexEntry{Path: change.Path, Mode: change.New, Object: change.Object})
			paths = append(paths, change.Path)
		} else if err := os.Remove(filepath.Join(left.tree.Dir, change.Path)); err != nil {
			return err
		}
	}
	index := filepath.Join(left.tree.State, "remembered-index")
	defer func() { _ = os.Remove(index) }() // the save has an index of its own
	gitConfig, err := left.repo.GitConfig()
	if err != nil {
		return err
	}
	// The files are a task's, so writing them must not run its filters.
	view := left.repo.Guarded(gitConfig, left.tree.Jail).OnTree(left.tree.Dir, index)
	if err = view.SetEntries(ctx, entries); err != nil {
		return err
	}
	return view.CheckOutPaths(ctx, paths)
}
