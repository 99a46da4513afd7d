package memo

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
	"devtask/task/run/outputs"
	"devtask/task/run/runstate"
	"devtask/worktree"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// Hit is an earlier pass that replaces this run. Its artifacts and outputs are already in the run's directory.
type Hit struct {
	memo    *Memo
	result  runstate.Outcome
	earlier record.Run
	// changes are those that the pass made to outputs which git does not ignore, and which this run's base lacks.
	changes []git.Change
	// list has the ignored outputs. bySources is set if the key covers only memo.sources.
	list      apply.Outputs
	bySources bool
}

// Recall looks for a pass before there is a worktree. It returns nil if there is none, if the key needs the
// mirror, or if the pass has outputs that must be written into a worktree.
func (m *Memo) Recall(ctx context.Context) *Hit {
	if m.Plan.Base.Mirror {
		return nil
	}
	return m.find(ctx, nil)
}

// RecallInTree looks for the passes that Recall has to leave out. Work is the checkout that a mirror copies.
func (m *Memo) RecallInTree(ctx context.Context, tree *worktree.Tree, work *checkout.Work) *Hit {
	if m.Plan.Base.Mirror {
		m.key = m.keyOfMirror(ctx, tree, work)
	} else if m.key.sources == nil {
		return nil
	}
	found := m.find(ctx, tree)
	if found != nil && !m.Plan.Base.Mirror {
		found.list.Files = nil // copyFrom has copied them to the run's directory
	}
	return found
}

// RecallKey looks for a pass under a key that a worker has computed.
func (m *Memo) RecallKey(ctx context.Context, digest string) *Hit {
	m.key = memoKey{digest: digest}
	return m.find(ctx, nil)
}

func (m *Memo) find(ctx context.Context, tree *worktree.Tree) *Hit {
	key := m.key
	if m.AskClient != nil && key.digest != "" {
		if !m.AskClient(key.digest) {
			return nil
		}
		return &Hit{memo: m, result: runstate.Outcome{Status: record.Pass}}
	}
	// A hit saves no result, but a follow-up must save the changes that it builds on.
	if key.digest == "" || !m.Plan.Memo.Recall || m.Plan.CarriesChanges() || outputs.WantedBy(m.Inputs).Programs {
		return nil
	}
	runs, _ := m.Project.Store.List()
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
		earlier, err := m.Project.Store.Load(summary.ID)
		if err != nil || m.Plan.Tree.Fresh && !ranCold(earlier) ||
			earlier.MemoBranch != key.branch && key.readsBranch() {
			continue
		}
		found := Hit{memo: m, earlier: earlier, bySources: key.sources != nil}
		var isWhole bool
		found.list, isWhole = outputsToRepeat(earlier, found.bySources, m.Plan.IsApplied())
		if !isWhole || found.bySources && !m.canRestore(ctx, &found, tree) ||
			m.Plan.Base.Mirror && !m.fitsMirror(ctx, found, tree) {
			continue
		}
		found.result, err = m.copyFrom(ctx, found)
		if err == nil {
			return &found
		}
	}
	return nil
}

// ranCold reports whether a run started in a new worktree.
func ranCold(run record.Run) bool {
	return run.MemoOf == "" && slices.ContainsFunc(run.Steps, func(s record.Step) bool {
		return s.Name == record.StepCheckout && s.Detail == runstate.Cold
	})
}

// copyFrom copies the earlier run's artifacts and outputs, all or none. After that the earlier run may be pruned.
func (m *Memo) copyFrom(ctx context.Context, h Hit) (runstate.Outcome, error) {
	earlier, key := h.earlier, m.key
	o := runstate.Outcome{
		Status: record.Pass, MemoKey: key.digest, MemoBranch: key.branch, MemoOf: cmp.Or(earlier.MemoOf, earlier.ID),
		Artifacts: earlier.Artifacts, OnlyOutputs: true,
	}
	if key.sources != nil {
		o.MemoSources = key.sources.named
	}
	dir := m.Feed.Dir()
	err := copyArtifacts(ctx, earlier, dir)
	if err == nil && !m.Plan.Base.Mirror { // a mirror's outputs are written into its tree
		o.Outputs, err = copyOutputs(ctx, h, m.Feed.State())
	}
	if err != nil {
		home := m.Project.Home
		return o, errors.Join(err, home.Remove(runstate.ArtifactsIn(dir)), home.Remove(apply.CopiesIn(dir)))
	}
	return o, nil
}

func copyArtifacts(ctx context.Context, earlier record.Run, dir string) error {
	from, into := runstate.ArtifactsIn(earlier.Dir), runstate.ArtifactsIn(dir)
	for _, artifact := range earlier.Artifacts {
		if err := mirror.CopyTree(ctx, filepath.Join(from, artifact), filepath.Join(into, artifact)); err != nil {
			return err
		}
	}
	return nil
}

// canRestore sets h.changes, and reports whether they can be written. A key of memo.sources does not cover
// the outputs, so the base may have others than the pass left.
func (m *Memo) canRestore(ctx context.Context, h *Hit, tree *worktree.Tree) bool {
	var fits bool
	h.changes, fits = m.changesToRepeat(ctx, h.earlier)
	if !fits {
		return false
	}
	if tree == nil {
		return len(h.changes) == 0
	}
	// A file that git now ignores would not be saved in the result.
	added := slices.DeleteFunc(slices.Clone(h.changes), func(c git.Change) bool { return c.Old != git.ModeAbsent })
	if len(added) > 0 {
		ignored, err := m.Repo.OnTree(tree.Dir, tree.Index()).Ignored(ctx, git.ChangedPaths(added))
		if err != nil || len(ignored) > 0 {
			return false
		}
	}
	return true
}

// changesToRepeat returns the changes to outputs that git does not ignore. They fit if the base has those
// files as the earlier run found them or left them. What the task would do to other contents is not known.
func (m *Memo) changesToRepeat(ctx context.Context, earlier record.Run) (_ []git.Change, fits bool) {
	globs := m.Rooted(m.Plan.Outputs.Globs)
	hasOutputsOf := func(commit git.Commit) bool {
		if len(globs) == 0 || commit == m.Base {
			return true
		}
		changes, err := m.Repo.Diff(ctx, commit.Tree(), m.Base.Tree())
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
	changes, err := m.Repo.Diff(ctx, before.Tree(), earlier.Result.Commit.Tree())
	movesSubmodule := func(c git.Change) bool { return c.Old == git.ModeGitlink || c.New == git.ModeGitlink }
	return changes, err == nil && !slices.ContainsFunc(changes, movesSubmodule)
}

// Replay reports the earlier run's stages as this run's, and returns the outcome.
func (h Hit) Replay() runstate.Outcome {
	for _, s := range h.earlier.Stages {
		s.CarriedFrom = h.result.MemoOf
		h.memo.Feed.Emit(record.Event{Type: record.StageChanged, Stage: &s})
	}
	return h.result
}

// HasFiles reports whether Restore has anything to write.
func (h Hit) HasFiles() bool { return len(h.changes)+len(h.list.Files) > 0 }

// Restore leaves a worktree as the task would have. Outputs that git does not ignore are then saved like
// any result, and a mirror's next run finds the others.
func (h Hit) Restore(ctx context.Context, tree *worktree.Tree) error {
	if err := errors.Join(h.writeChanges(ctx, tree), h.writeOutputs(ctx, tree)); err != nil {
		return record.CodeInfra.Errorf("the outputs of run %s could not be restored: %v. "+
			"To run the task instead: --no-cache", h.earlier.ID, err)
	}
	return nil
}

func (h Hit) writeChanges(ctx context.Context, tree *worktree.Tree) error {
	var entries []git.IndexEntry
	var paths []string
	for _, change := range h.changes {
		if change.New != git.ModeAbsent {
			entries = append(entries, change.Entry())
			paths = append(paths, change.Path)
		} else if err := os.Remove(filepath.Join(tree.Dir, change.Path)); err != nil {
			return err
		}
	}
	index := filepath.Join(tree.State, "remembered-index")
	defer func() { _ = os.Remove(index) }() // the save has an index of its own
	gitConfig, err := h.memo.Repo.GitConfig()
	if err != nil {
		return err
	}
	// A task wrote these files, so checking them out must not run filters that it chose.
	view := h.memo.Repo.Guarded(gitConfig, tree.Jail).OnTree(tree.Dir, index)
	if err = view.SetEntries(ctx, entries); err != nil {
		return err
	}
	return view.CheckOutPaths(ctx, paths)
}
