package run

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/worktree"
	"devtask/worktree/mirror"
)

// mostNamed bounds the paths that a record lists of ignored files.
const mostNamed = record.MostNamed

// wanted says how a run's outputs are kept. The zero value is that of an orphan.
type wanted struct {
	// globs start at the top of the tree, and narrow what an apply brings.
	globs []string
	// areExtra is set when they narrow nothing.
	areExtra bool
	// limit bounds what is copied of installed packages.
	limit int64
	// applied is set when they go into the checkout as soon as the run has passed.
	applied bool
	// programs is set for a task that compiles and is applied. Its programs in build directories are outputs too.
	programs bool
	// remembered is set when a later run may repeat them. Whole is set for a task with memo.sources and
	// globs, whose hit may lack any of them, so that all which match are copied.
	remembered, whole bool
	// isCandidate is set for a verification, whose files are not the user's to take.
	isCandidate bool
}

func (r run) wantedOutputs() wanted {
	p := r.plan
	compiles := slices.ContainsFunc(p.Stages(), func(s config.Stage) bool { return s.Kind == "compile" })
	return wanted{
		globs: r.rooted(p.Outputs.Globs), limit: p.Tree.MirrorLimit, applied: p.IsApplied() && r.proj.Caller == nil,
		programs: compiles && p.IsApplied() && len(p.Outputs.Globs) == 0, areExtra: p.Outputs.AreExtra,
		remembered: p.Memo.Remember, whole: len(p.Memo.Sources) > 0 && len(p.Outputs.Globs) > 0,
		isCandidate: p.Kind == record.KindVerify,
	}
}

// keepOutputs copies the ignored files that the task wrote into the run's folder, and offers them to
// later runs. After an error the worktree must be kept.
func keepOutputs(ctx context.Context, f *feed, o outcome, left remains, saved preserve.Saved) (outcome, error) {
	tree, w, run := left.tree, left.wanted, f.state()
	if tree.Lost || !disk.IsDir(tree.Dir) {
		return o, nil
	}
	if tree.Began == 0 { // the note of an older release
		tree.Began = run.StartedAt.UnixNano()
	}
	if w.whole && o.status == record.Pass && o.memoKey != "" && o.result != nil && carriedSince(run) == "" {
		o.onlyOutputs = holdsOnlyOutputs(f, tree, w.globs, saved)
	}
	changes, err := tree.Changes(saved.Built, saved.Caches, saved.Files, left.repo.Root)
	if err != nil {
		return o, err
	}
	copies := copiesFor(o, left, run, saved)
	list, err := listOutputs(o, left, run, saved, changes, copies)
	if err != nil {
		return o, err
	}
	keep := func() error { return copies.Keep(ctx, list.Files) }
	if size := sizeOf(list.Files, copies); !preserve.HasRoom(run.Dir, size) {
		tree.DisableCaching() // so that its own files can be the copies
	}
	if m := tree.Mirror(); m != nil {
		layer := mirror.Layer{
			Passed: o.status == record.Pass, Copies: copies.Dir, Files: list.Files,
			Changed: saved.Files[:min(len(saved.Files), mostNamed)],
		}
		err = m.Publish(ctx, layer, changes, tree.CachedDir(), keep)
	} else {
		err = keep()
	}
	if errors.Is(err, mirror.ErrNotPublished) {
		f.warn("The run is saved, but %v.", err)
	} else if err != nil {
		return o, err
	}
	for _, earlier := range copies.Inheritances {
		if earlier.IsReplaced && earlier.Copies != "" {
			noteSuperseded(f, record.ID(earlier.Run))
		}
	}
	if changes.HasBuilds() && o.memoKey != "" {
		o.memoKey = o.memoKeyAfterBuild
	}
	return withOutputs(f, o, left, list)
}

// noteSuperseded tells an earlier run's record that this run has its copies now.
func noteSuperseded(f *feed, id record.ID) {
	// If this fails, an apply finds out by itself.
	_, _ = f.store.Update(id, func(earlier *record.Run) error {
		if earlier.Outputs == nil {
			return errors.New("it has no outputs")
		}
		earlier.Outputs.Lost = fmt.Sprintf("run %s of the same task has superseded it", f.state().ID)
		return nil
	})
}

func withOutputs(f *feed, o outcome, left remains, list apply.Outputs) (outcome, error) {
	described := describe(list, left.repo.Root)
	if described != nil || left.wanted.whole && len(list.Files) > 0 {
		o.outputs = described
		return o, list.Store(f.folder())
	}
	if left.wanted.applied && o.status == record.Pass && o.result == nil && o.outputs == nil && left.tree.IsMirror {
		f.notice("There is nothing to apply: the task changed no file outside build folders. %s.", apply.NoOutputsHint)
	}
	return o, nil
}

// copiesFor says how the outputs of a run are copied.
func copiesFor(o outcome, left remains, run record.Run, saved preserve.Saved) preserve.OutputCopies {
	tree, w := left.tree, left.wanted
	isCached := func() bool { return left.reusable && tree.WillBeCached() }
	copies := preserve.OutputCopies{
		Tree: tree.Dir, Dir: apply.CopiesIn(run.Dir), PackageLimit: w.limit,
		IsWanted: func(file mirror.Output) bool {
			isExempt := file.Kind == mirror.Built && isCached() ||
				file.Kind == mirror.Metadata && path.Base(file.Path) == "index"
			return file.NeedsCopy() && !isExempt || w.whole && file.Now.Storable() && !file.KeptOnly
		},
		IsSpare: func(file string) bool {
			return !isCached() || !tree.IsMirror && !config.Matches(tree.Caches, file)
		},
	}
	if m := tree.Mirror(); m != nil {
		copies.Packages, copies.Inheritances = m.Packages(), m.Inheritances()
	}
	// An earlier run keeps its copies if it can still be wanted beside this one.
	supersedes := run.CanBeSuperseded() && !w.remembered && len(saved.Files) == 0
	for i, earlier := range copies.Inheritances {
		copies.Inheritances[i].IsReplaced = earlier.IsReplaced && supersedes &&
			(o.status == record.Pass || !earlier.Passed)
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

// holdsOnlyOutputs reports whether writing some files again would make the same result.
func holdsOnlyOutputs(f *feed, tree *worktree.Tree, globs []string, saved preserve.Saved) bool {
	isOutput := func(file string) bool { return config.Matches(globs, file) }
	others := slices.DeleteFunc(slices.Clone(saved.Files), isOutput)
	if len(others) > 0 {
		f.notice("This pass is not remembered, since it changed what is not among its outputs: %s.", text.List(others))
	}
	isOwn := func(c git.Commit) bool { return c != tree.Base && c != tree.Start() }
	return len(others)+len(saved.Extras)+len(saved.Refs) == 0 && saved.Commit != "" &&
		!slices.ContainsFunc(saved.Visited, isOwn)
}

// describe names what a run itself did, and the checkout lacks. It is nil if there is nothing to apply or to keep.
func describe(list apply.Outputs, checkout string) *record.Outputs {
	var made, deleted, deletes, replaces, kept []string
	all := scan.Set{}
	outputs := &record.Outputs{}
	for _, file := range list.Files {
		all[file.Path] = true
		switch isWritten := file.Now.Storable(); {
		case file.KeptOnly && file.Kind == mirror.Plain && file.NeedsCopy():
			kept = append(kept, file.Path)
			continue
		case !apply.ShouldApply(file):
			continue
		case !isWritten:
			deletes = append(deletes, file.Path)
		case file.Was.Storable() ||
			!file.Mirrored && checkout != "" && scan.Lstat(filepath.Join(checkout, file.Path)).Storable():
			replaces = append(replaces, file.Path)
		}
		outputs.Files++
		if !file.Inherited && file.Now.Storable() {
			made = append(made, file.Path)
		} else if !file.Inherited {
			deleted = append(deleted, file.Path)
		}
	}
	if outputs.Files+len(kept) == 0 {
		return nil
	}
	briefly := func(paths []string) []string { return apply.SummarizePaths(paths, all, list.Tree, checkout) }
	outputs.Made, outputs.Deleted, outputs.Kept = briefly(made), briefly(deleted), briefly(kept)
	if len(deletes) > 0 {
		outputs.Deletes = &record.Deletions{Files: len(deletes), Paths: briefly(deletes)}
	}
	if len(replaces) > 0 {
		outputs.Replaces = &record.Deletions{Files: len(replaces), Paths: briefly(replaces)}
	}
	return outputs
}

// earlierRuns are those whose outputs a tree began with, for the record of its run.
func earlierRuns(tree *worktree.Tree, run record.Run) (runs []record.EarlierRun) {
	for _, earlier := range tree.Earlier {
		runs = append(runs, record.EarlierRun{
			ID: record.ID(earlier.Run), Task: earlier.Task, SameTask: earlier.Key == run.TaskKey(),
		})
	}
	return runs
}
