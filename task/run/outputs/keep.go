// Package outputs finds the ignored files that a task wrote, and keeps copies of them for apply and for later runs.
package outputs

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/task/run/inputs"
	"devtask/task/run/runstate"
	"devtask/worktree"
	"devtask/worktree/mirror"
)

// Wanted says how a run's outputs are kept. An orphan has the zero value.
type Wanted struct {
	// globs are relative to the root of the tree, and limit what is applied.
	globs []string
	// areExtra is set if the globs only add files, and limit nothing.
	areExtra bool
	// limit bounds what is copied of installed packages.
	limit int64
	// applied is set if the outputs are applied as soon as the run has passed.
	applied bool
	// Programs is set for a task that is applied. The programs that it links in build directories are outputs too.
	Programs bool
	// compiles is set for a task that is known to be run for its programs.
	compiles bool
	// remembered is set if a memo hit may repeat the outputs. copyAll is set for a task with memo.sources and
	// globs. Its hit may lack any output, so every match is copied.
	remembered, copyAll bool
	// isCandidate is set for a verification, whose outputs must not be applied.
	isCandidate bool
}

// WantedBy returns how the outputs of a plan are kept.
func WantedBy(in inputs.Inputs) Wanted {
	p := in.Plan
	compiles := slices.ContainsFunc(p.Stages(), func(s config.Stage) bool { return s.Kind == "compile" })
	// Any task may link programs. No memo hit has them, so only a task that is known to compile gives up its hits.
	mayLink := compiles || !p.Memo.Recall
	return Wanted{
		globs: in.Rooted(p.Outputs.Globs), limit: p.Tree.MirrorLimit,
		applied:  p.IsApplied() && in.Project.Caller == nil,
		Programs: mayLink && p.IsApplied() && len(p.Outputs.Globs) == 0, areExtra: p.Outputs.AreExtra,
		remembered: p.Memo.Remember, copyAll: len(p.Memo.Sources) > 0 && len(p.Outputs.Globs) > 0,
		isCandidate: p.Kind == record.KindVerify, compiles: compiles,
	}
}

// Keeper keeps the outputs of a worktree whose tracked changes are already saved.
type Keeper struct {
	Feed *runstate.Feed
	Tree *worktree.Tree
	// Checkout is the root of the user's files.
	Checkout string
	Wanted   Wanted
	// Reusable is set if the worktree may be cached for another run.
	Reusable bool
	Saved    preserve.Saved
}

// Keep copies the ignored files that the task wrote into the run's directory, and offers them to later runs.
// After an error the worktree must be kept.
func (k Keeper) Keep(ctx context.Context, o runstate.Outcome) (runstate.Outcome, error) {
	f, tree, w, saved := k.Feed, k.Tree, k.Wanted, k.Saved
	run := f.State()
	if tree.Lost || !disk.IsDir(tree.Dir) {
		return o, nil
	}
	if tree.Began == 0 { // an older release did not store it
		tree.Began = run.StartedAt.UnixNano()
	}
	if w.copyAll && o.Status == record.Pass && o.MemoKey != "" && o.Result != nil && runstate.CarriedSince(run) == "" {
		o.OnlyOutputs = k.changedOnlyOutputs()
	}
	changes, err := tree.Changes(saved.Built, saved.Caches, saved.Files, k.Checkout)
	if err != nil {
		return o, err
	}
	copies := k.copies(o, run)
	list, err := k.list(o, run, changes, copies)
	if err != nil {
		return o, err
	}
	keep := func() error { return copies.Keep(ctx, list.Files) }
	if sizeOf(list.Files, copies) > disk.Room(run.Dir) {
		tree.DisableCaching() // so that its files can be moved instead of copied
	}
	if m := tree.Mirror(); m != nil {
		layer := mirror.Layer{
			Passed: o.Status == record.Pass, Copies: copies.Dir, Files: list.Files,
			Changed: saved.Files[:min(len(saved.Files), record.MostNamed)],
		}
		err = m.Publish(ctx, layer, changes, tree.CachedDir(), keep)
	} else {
		err = keep()
	}
	if errors.Is(err, mirror.ErrNotPublished) {
		f.Warn("The run is saved, but %v.", err)
	} else if err != nil {
		return o, err
	}
	for _, earlier := range copies.Inheritances {
		if earlier.IsReplaced && earlier.Copies != "" {
			noteSuperseded(f, record.ID(earlier.Run))
		}
	}
	if changes.HasBuilds() && o.MemoKey != "" {
		o.MemoKey = o.MemoKeyAfterBuild
	}
	return k.store(o, list)
}

// noteSuperseded tells an earlier run's record that this run has its copies now.
func noteSuperseded(f *runstate.Feed, id record.ID) {
	// If this fails, an apply finds out by itself.
	_, _ = f.Store.Update(id, func(earlier *record.Run) error {
		if earlier.Outputs == nil {
			return errors.New("it has no outputs")
		}
		earlier.Outputs.Lost = fmt.Sprintf("run %s of the same task has superseded it", f.State().ID)
		return nil
	})
}

func (k Keeper) store(o runstate.Outcome, list apply.Outputs) (runstate.Outcome, error) {
	f := k.Feed
	described := Describe(list, k.Checkout)
	if described != nil || k.Wanted.copyAll && len(list.Files) > 0 {
		o.Outputs = described
		return o, list.Store(f.Dir())
	}
	if k.Wanted.applied && o.Status == record.Pass && o.Result == nil && o.Outputs == nil && k.Tree.IsMirror {
		f.Notice("There is nothing to apply: the task changed no file outside build folders. %s.", apply.NoOutputsHint)
	}
	return o, nil
}

// copies says how the outputs of a run are copied.
func (k Keeper) copies(o runstate.Outcome, run record.Run) preserve.OutputCopies {
	tree, w := k.Tree, k.Wanted
	isCached := func() bool { return k.Reusable && tree.WillBeCached() }
	copies := preserve.OutputCopies{
		Tree: tree.Dir, Dir: apply.CopiesIn(run.Dir), PackageLimit: w.limit,
		IsWanted: func(file mirror.Output) bool {
			isExempt := file.Kind == mirror.Built && isCached() ||
				file.Kind == mirror.Metadata && path.Base(file.Path) == "index"
			return file.NeedsCopy() && !isExempt || w.copyAll && file.Now.Storable() && !file.KeptOnly
		},
		IsSpare: func(file string) bool {
			return !isCached() || !tree.IsMirror && !config.Matches(tree.Caches, file)
		},
	}
	if m := tree.Mirror(); m != nil {
		copies.Packages, copies.Inheritances = m.Packages(), m.Inheritances()
	}
	// An earlier run keeps its copies if it can still be wanted beside this one.
	supersedes := run.CanBeSuperseded() && !w.remembered && len(k.Saved.Files) == 0
	for i, earlier := range copies.Inheritances {
		copies.Inheritances[i].IsReplaced = earlier.IsReplaced && supersedes &&
			(o.Status == record.Pass || !earlier.Passed)
	}
	return copies
}

func sizeOf(files []apply.Output, copies preserve.OutputCopies) (size int64) {
	for _, file := range files {
		if copies.IsWanted(file) && !file.Inherited && file.Kind != mirror.Installed {
			size += file.Now.Size
		}
	}
	return size
}

// changedOnlyOutputs reports whether writing some files again would make the same result.
func (k Keeper) changedOnlyOutputs() bool {
	f, tree, globs, saved := k.Feed, k.Tree, k.Wanted.globs, k.Saved
	isOutput := func(file string) bool { return config.Matches(globs, file) }
	others := slices.DeleteFunc(slices.Clone(saved.Files), isOutput)
	if len(others) > 0 {
		f.Notice("This pass is not remembered, since it changed what is not among its outputs: %s.", text.List(others))
	}
	isOwn := func(c git.Commit) bool { return c != tree.Base && c != tree.Start() }
	return len(others)+len(saved.Extras)+len(saved.Refs) == 0 && saved.Commit != "" &&
		!slices.ContainsFunc(saved.Visited, isOwn)
}

// CarryArtifacts copies the artifacts of the run that is resumed, whose directory is dir, into this run's.
func CarryArtifacts(ctx context.Context, f *runstate.Feed, resumed record.ID, dir string) {
	if from := runstate.ArtifactsIn(dir); dir != "" && disk.IsDir(from) {
		if err := mirror.CopyTree(ctx, from, runstate.ArtifactsIn(f.Dir())); err != nil {
			f.Warn("The artifacts of run %s could not be carried over: %v.", resumed, err)
		}
	}
}
