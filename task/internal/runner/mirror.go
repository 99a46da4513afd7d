package runner

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/checkout"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/internal/plan"
	"devtask/worktree"
	"devtask/worktree/mirror"
)

// mirrorSource says what of the user's checkout a mirror gets.
func (r run) mirrorSource(work *checkout.Work) *mirror.Source {
	source := &mirror.Source{
		Root: work.Root, Alias: r.spellingOf(work.Root), Entries: work.Ignored,
		Limit: r.plan.Tree.MirrorLimit, Progress: progress{r.feed}, Notes: r.site.Home.Path(mirror.NotesName),
	}
	ours := scan.Set{}
	for _, dir := range []string{filepath.Dir(r.plan.Tree.Root), r.plan.Outputs.Dir} {
		if rel, err := filepath.Rel(work.Root, disk.Resolve(dir)); dir != "" && err == nil && filepath.IsLocal(rel) {
			ours[rel] = true
		}
	}
	if globs := r.rooted(r.plan.Provided.Workspace.Exclude); len(globs)+len(ours) > 0 {
		source.Excludes = func(path string) bool { return ours[path] || config.Matches(globs, path) }
	}
	return source
}

// spellingOf is the path of the checkout as the user's shell has it, which tools write
// into their files. It is empty if that is the real one.
func (r run) spellingOf(root string) string {
	for dir := r.site.Env.Get("PWD"); filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if dir != root && disk.Resolve(dir) == root {
			return dir
		}
	}
	return ""
}

// workAround looks at the checkout as it is now, to mirror it around an earlier snapshot.
func (r run) workAround(ctx context.Context, b base) (*checkout.Work, error) {
	source, err := b.repo.Source()
	if err != nil {
		return nil, err
	}
	source.ForMirror = true
	now, err := source.Snapshot(ctx, false, r.plan.Ref("work"))
	if err != nil {
		return nil, err
	}
	changes, err := b.repo.Diff(ctx, b.commit.Tree(), now.Commit.Tree())
	if len(changes) > 0 {
		now.Work.Unlike = git.ChangedPaths(changes)
		now.Work.Index, now.Work.Unstage = nil, nil
	}
	return now.Work, err
}

// inMirror adds to a key what a mirror has beyond its commit.
func (r run) inMirror(k memoKey, tree *worktree.Tree, work *checkout.Work) memoKey {
	if k.digest == "" {
		return k
	}
	if k.sources != nil {
		return r.withIgnoredSources(k, tree)
	}
	ignored, err := tree.Mirror().Digest()
	if err != nil {
		return memoKey{}
	}
	k.digest = plan.Hash(
		[]string{k.digest, ignored, string(tree.Start()), plan.Hash(work.Unstage), plan.Hash(work.Index)})
	return k
}

// withIgnoredSources leaves out HEAD and the index, which any commit changes.
func (r run) withIgnoredSources(k memoKey, tree *worktree.Tree) memoKey {
	files, err := r.ignoredSources(tree, k.sources)
	if err == nil {
		err = r.checkMatched(k.sources, files)
	}
	if err != nil {
		return r.noKey(err)
	}
	ignored, err := digestCopies(tree.Dir, files)
	if err != nil {
		return r.noKey(err)
	}
	k.digest = plan.Hash([]string{k.digest, ignored})
	return k
}

// finishUnused lets go of a worktree in which nothing had to run. A mirror is parked.
func finishUnused(f *feed, o outcome, left remains) outcome {
	o = left.noteBase(f, o)
	warnOfCleanup(f, catch(func() error { return tearDown(f, o, left.tree, nil) }))
	o.unfinished = left.tree.Remains()
	return o
}

// warnOfDoubts follows a pass in which make may have taken a stale file for current.
func (r run) warnOfDoubts(tree *worktree.Tree) {
	if tree.Mirror() == nil {
		return
	}
	doubts := tree.Mirror().Doubts()
	hasMakefile := func(name string) bool { return len(tree.FoldersWith(name)) > 0 }
	if len(doubts) == 0 || !slices.ContainsFunc([]string{"GNUmakefile", "Makefile", "makefile"}, hasMakefile) {
		return
	}
	inputs, products := scan.Set{}, scan.Set{}
	for _, doubt := range doubts {
		inputs[doubt.Input.Path], products[doubt.Product.Path] = true, true
	}
	tree.Incomplete = true // so the pass is not remembered
	r.feed.warn("An earlier run rewrote %s. What you built before that now looks newer, and was not made again: %s. "+
		"If it is made from that, this pass ran on an old build. --fresh starts again from your files.",
		text.List(slices.Sorted(maps.Keys(inputs))), text.List(slices.Sorted(maps.Keys(products))))
}
