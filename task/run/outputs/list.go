package outputs

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/task/run/runstate"
	"devtask/worktree"
	"devtask/worktree/deps"
	"devtask/worktree/mirror"
)

// list lists the outputs in a tree that has been saved: what the task wrote, what it inherited, and
// what its globs name in the directories that are otherwise exempt.
func (k Keeper) list(
	o runstate.Outcome, run record.Run, changes mirror.Changes, copies preserve.OutputCopies,
) (apply.Outputs, error) {
	tree, w := k.Tree, k.Wanted
	list := apply.Outputs{Tree: tree.Dir, Packages: copies.Packages, Files: changes.Outputs, Unnamed: len(w.globs) == 0}
	for _, earlier := range copies.Inheritances {
		list.Files = append(list.Files, earlier.Files...)
	}
	builtOn := tree.Earlier
	if tree.IsMirror && k.Reusable {
		list.Parked, builtOn = tree.CachedDir(), tree.Mirror().BuiltOn()
	}
	for _, earlier := range builtOn {
		if earlier.Key != run.TaskKey() || !k.Reusable {
			list.BuiltOn = append(list.BuiltOn, earlier)
		}
	}
	if o.Status == record.Pass {
		named, err := namedOutputs(tree, w, k.Checkout)
		if err != nil {
			return list, err
		}
		if !k.leavesPrograms(named) {
			list.Files = append(list.Files, named...)
		}
	}
	elsewhere := scan.SetOf(k.Saved.Files)
	for _, artifact := range o.Artifacts {
		if file := path.Join(run.Call.Folder, artifact); !tree.IsMirror && !config.Matches(w.globs, file) {
			elsewhere[file] = true
		}
	}
	list.Files = slices.DeleteFunc(mirror.SortOutputs(list.Files), func(file apply.Output) bool {
		return elsewhere[file.Path] || file.Kind == mirror.Installed && tree.IsMirror && !k.Reusable
	})
	isByProduct := map[string]bool{}
	for i := range list.Files {
		file := &list.Files[i]
		if _, isKnown := isByProduct[file.Root]; !isKnown && file.Kind == mirror.Installed {
			isByProduct[file.Root] = !w.applied && deps.IsFilledByTasks(filepath.Join(tree.Dir, file.Root))
		}
		isNamed := len(w.globs) == 0 || w.areExtra && !w.copyAll || config.Matches(w.globs, file.Path)
		file.KeptOnly = file.Kind == mirror.Metadata || !isNamed || w.isCandidate || isByProduct[file.Root]
	}
	return list, nil
}

// leavesPrograms reports whether the programs that a task linked on the way to its result stay behind, and says so. A
// generator that cannot be copied to the checkout must not keep what it generated from being applied.
func (k Keeper) leavesPrograms(programs []apply.Output) bool {
	if !k.Wanted.Programs || k.Wanted.compiles || len(k.Saved.Files) == 0 {
		return false
	}
	relocation := mirror.FromWorktree(k.Tree.Dir, k.Checkout)
	for _, file := range programs {
		if disk.IsBehindSymlink(k.Checkout, file.Path) ||
			!file.Same && relocation.IsUnmovableProgram(k.Tree.Dir+"/"+file.Path, k.Checkout+"/"+file.Path) {
			k.Feed.Warn("The programs that this run linked are not applied, since %s cannot be copied to your "+
				"checkout. To build them there, use -i.", text.Safe(file.Path))
			return true
		}
	}
	return false
}

// namedOutputs lists the files of a pass that are outputs whether or not it wrote them.
func namedOutputs(tree *worktree.Tree, w Wanted, checkout string) ([]apply.Output, error) {
	matches, err := Matching(context.Background(), tree.Dir, w.globs)
	m := tree.Mirror()
	if m != nil && w.Programs {
		matches = m.Programs()
	}
	if err != nil || len(matches) == 0 {
		return nil, err
	}
	manifest, err := tree.LoadManifest()
	if err != nil {
		return nil, err
	}
	entries, submodules, copied := scan.Set{}, tree.SubmodulePaths(), scan.SetOf(tree.Copied)
	if m != nil {
		entries = scan.SetOf(m.Entries())
	}
	var files []apply.Output
	for _, match := range matches {
		isTracked := manifest.Find(match.Path) != nil && !copied.Covers(match.Path) || submodules.Covers(match.Path)
		if isTracked && !entries.Covers(match.Path) || mirror.IsStub(match.Now) {
			continue
		}
		file := apply.Output{Path: match.Path, Now: match.Now, Began: tree.Began, Order: tree.Began}
		if m != nil {
			if file = m.Describe(match, tree.Began); file.Kind != mirror.Built && !w.copyAll {
				continue
			}
		}
		files = append(files, file)
	}
	MarkSame(files, tree.Dir, tree.Dir, checkout)
	return files, nil
}

// MarkSame marks the outputs in dir that equal the checkout's files, apart from the path of the tree that
// they were made in.
func MarkSame(files []apply.Output, dir, tree, checkout string) {
	relocation := mirror.FromWorktree(tree, checkout)
	for i, file := range files {
		files[i].Same = checkout != "" && relocation.Same(dir+"/"+file.Path, checkout+"/"+file.Path)
	}
}

// Matching lists the files and links that the globs match, or that lie in a directory which does.
func Matching(ctx context.Context, root string, globs []string) ([]scan.Entry, error) {
	var tops []scan.Entry
	for _, glob := range globs {
		err := disk.Glob(ctx, root, glob, func(match string) {
			if _, linked := disk.SymlinkOnWay(root, path.Dir(match)); !linked {
				tops = append(tops, scan.Entry{Path: match, Now: scan.Lstat(filepath.Join(root, match))})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	dirs := scan.SetOf(scan.Paths(tops))
	tops = slices.DeleteFunc(tops, func(e scan.Entry) bool { return dirs.Covers(path.Dir(e.Path)) })
	entries, err := scan.Expand(root, tops, func(e scan.Entry) bool {
		return ctx.Err() == nil && path.Base(e.Path) != ".git"
	})
	return slices.DeleteFunc(entries, func(e scan.Entry) bool {
		return !e.Now.Storable() || strings.Contains("/"+e.Path+"/", "/.git/")
	}), cmp.Or(context.Cause(ctx), err)
}

// Describe summarises the outputs that differ from the checkout. It returns nil if there is nothing to apply
// or to keep.
func Describe(list apply.Outputs, checkout string) *record.Outputs {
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
