package runner

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"time"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/worktree"
)

// mostNamed bounds the paths that a record lists of ignored files.
const mostNamed = 50

// wanted says which ignored files of a pass can be brought home.
type wanted struct {
	// globs start at the top of the tree. With none, it is all that differs in a mirror.
	globs []string
	// limit bounds what is copied of a mirror that goes away, if there are no globs.
	limit int64
	home  disk.Area
	// applied is set when they go into the checkout as soon as the run has passed.
	applied bool
	// whole is set for a task with memo.sources and globs. A later run may lack any of its
	// outputs, so all that match are kept, in copies of their own.
	whole bool
}

// keepOutputs lists the outputs of a pass, and copies those that no parked mirror will hold.
func keepOutputs(ctx context.Context, f *feed, o outcome, left remains, saved preserve.Saved) outcome {
	tree := left.tree
	if tree.Mirror() != nil {
		o.ignored = nil // a mirror drops nothing
	}
	if o.status == record.Fail && tree.Mirror() != nil && tree.Adopted {
		hintAtEarlierOutputs(f, tree, left.repo.Root)
	}
	if o.status != record.Pass || o.wanted == nil || tree.Mirror() == nil && len(o.wanted.globs) == 0 {
		return o
	}
	if o.wanted.whole && o.memoKey != "" && o.result != nil && carriedSince(f.state()) == "" {
		o.onlyOutputs = holdsOnlyOutputs(f, tree, o.wanted.globs, saved)
	}
	run := f.state()
	files, err := findOutputs(tree, *o.wanted, saved)
	if err != nil {
		f.warn("The outputs could not be listed: %v.", err)
		o.outputs, o.memoKey = &record.Outputs{Lost: err.Error()}, ""
		return o
	}
	if len(files) == 0 {
		if o.wanted.applied && o.result == nil && tree.Mirror() != nil {
			f.notice("There is nothing to apply: the task changed no file outside build folders. %s.",
				apply.StaysBehind)
		}
		return o
	}
	list := listOf(tree, files, run.StartedAt)
	if o.wanted.whole {
		list.Parked = ""
	}
	earlier := ""
	if previous, loadErr := f.store.Load(record.ID(tree.CachesOf)); loadErr == nil && previous.Outputs != nil {
		earlier = previous.Dir
	}
	o.outputs = describe(list, run.StartedAt, earlier, left.repo.Root)
	if list.Parked == "" {
		err = copyOutputs(ctx, list, run.Dir, *o.wanted)
	}
	if err == nil {
		err = list.Store(run.Dir, earlier)
	}
	if err != nil {
		o.outputs.Lost, o.memoKey = err.Error(), ""
		warnOfCleanup(f, o.wanted.home.Remove(apply.CopiesIn(run.Dir)))
	}
	o.ignored = slices.DeleteFunc(o.ignored, among(files))
	return o
}

// holdsOnlyOutputs reports whether writing some files again would make the same result.
func holdsOnlyOutputs(f *feed, tree *worktree.Tree, globs []string, saved preserve.Saved) bool {
	isOutput := func(file string) bool { return config.Matches(globs, file) }
	others := slices.DeleteFunc(slices.Clone(saved.Files), isOutput)
	if len(others) > 0 {
		f.notice("This pass is not remembered, since it changed what is not among its outputs: %s.", text.List(others))
	}
	isOwn := func(c git.Commit) bool { return c != tree.Base && c != tree.Start() }
	return len(others)+len(saved.Extras) == 0 && saved.Commit != "" && !slices.ContainsFunc(saved.Visited, isOwn)
}

// hintAtEarlierOutputs tells of files that the user cannot see, and that may have failed the run.
func hintAtEarlierOutputs(f *feed, tree *worktree.Tree, checkout string) {
	began := f.state().StartedAt.UnixNano()
	files, _ := tree.Mirror().Outputs() // without them there is no hint
	for _, file := range files {
		isEarlier := file.Now.Storable() && file.Now.CTime < began
		if isEarlier && !sameBytes(filepath.Join(tree.Dir, file.Path), filepath.Join(checkout, file.Path)) {
			f.notice("The mirror has what earlier runs built, such as %s. To start from your files alone: --fresh",
				text.Safe(file.Path))
			return
		}
	}
}

// among returns a test of whether a path is one of the files, or a folder that holds one.
func among(files []apply.Output) func(string) bool {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return func(name string) bool {
		_, isFile := slices.BinarySearch(paths, name)
		i, _ := slices.BinarySearch(paths, path.Clean(name)+"/")
		return isFile || i < len(paths) && disk.Within(path.Clean(name), paths[i])
	}
}

func listOf(tree *worktree.Tree, files []apply.Output, began time.Time) apply.Outputs {
	list := apply.Outputs{Tree: tree.Dir, Files: files}
	if tree.Mirror() != nil && tree.WillPark() {
		list.Parked = tree.ParkedDir()
	}
	var deleted []string
	for i, file := range files {
		files[i].Fresh = file.Now.MTime >= began.UnixNano()
		if file.IsDeleted() {
			deleted = append(deleted, file.Path)
		}
	}
	for dir := range scan.Parents(deleted) {
		if !disk.IsDir(filepath.Join(tree.Dir, dir)) {
			list.Gone = append(list.Gone, dir)
		}
	}
	slices.Sort(list.Gone)
	return list
}

// describe names what this run itself did, and the checkout lacks. Earlier is the folder of
// the run that had the mirror before, if it left outputs.
func describe(list apply.Outputs, began time.Time, earlier, checkout string) *record.Outputs {
	var made, deleted []string
	all := scan.Set{}
	for _, file := range list.Files {
		all[file.Path] = true
		switch {
		case file.IsDeleted():
			deleted = append(deleted, file.Path)
		case file.Now.CTime < began.UnixNano():
		case file.Mirrored || !sameBytes(filepath.Join(list.Tree, file.Path), filepath.Join(checkout, file.Path)):
			made = append(made, file.Path)
		}
	}
	outputs := &record.Outputs{Files: len(list.Files), Made: apply.Briefly(made, all, list.Tree, checkout)}
	gone := scan.SetOf(deleted)
	if len(deleted) > 0 {
		outputs.Deletes = &record.Deletions{
			Files: len(deleted), Paths: apply.Briefly(deleted, gone, list.Tree, checkout),
		}
	}
	if len(deleted) > 0 && earlier != "" {
		before, _ := apply.LoadOutputs(earlier) // without it, an old deletion is told again
		wasDeleted := among(slices.DeleteFunc(before.Files, func(o apply.Output) bool { return !o.IsDeleted() }))
		deleted = slices.DeleteFunc(deleted, wasDeleted)
	}
	outputs.Deleted = apply.Briefly(deleted, gone, list.Tree, checkout)
	return outputs
}

func sameBytes(a, b string) bool {
	if scan.Lstat(a).Size != scan.Lstat(b).Size {
		return false
	}
	first, firstErr := disk.Digest(a)
	second, secondErr := disk.Digest(b)
	return firstErr == nil && secondErr == nil && first == second
}

func copyOutputs(ctx context.Context, list apply.Outputs, folder string, w wanted) error {
	var size int64
	for _, file := range list.Files {
		size += file.Now.Size
	}
	if len(w.globs) == 0 && size > w.limit {
		return fmt.Errorf("they take %s, which is more than mirror_limit; name some with outputs", text.Bytes(size))
	}
	for _, file := range list.Files {
		if file.IsDeleted() {
			continue
		}
		from, to := filepath.Join(list.Tree, file.Path), filepath.Join(apply.CopiesIn(folder), file.Path)
		if err := disk.CopyTree(ctx, from, to, nil); err != nil {
			return err
		}
	}
	return nil
}

// wantedOutputs is nil for a run whose files are not the user's to take.
func (r run) wantedOutputs() *wanted {
	if !r.plan.Repeatable() {
		return nil
	}
	return &wanted{
		globs: r.rooted(r.plan.Outputs.Globs), limit: r.plan.Tree.MirrorLimit, home: r.site.Home,
		applied: r.plan.Outputs.Apply && r.site.Caller == nil && r.plan.Kind != record.KindEach,
		whole:   len(r.plan.Memo.Sources) > 0 && len(r.plan.Outputs.Globs) > 0,
	}
}
