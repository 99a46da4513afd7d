package run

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
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/worktree"
	"devtask/worktree/deps"
	"devtask/worktree/mirror"
)

// listOutputs lists the outputs in a tree that has been saved: what the task wrote, what it inherited, and
// what its globs name in the directories that are otherwise exempt.
func listOutputs(
	o outcome, left remains, run record.Run, saved preserve.Saved, changes mirror.Changes, copies preserve.OutputCopies,
) (apply.Outputs, error) {
	tree, w := left.tree, left.wanted
	list := apply.Outputs{Tree: tree.Dir, Packages: copies.Packages, Files: changes.Outputs, Unnamed: len(w.globs) == 0}
	for _, earlier := range copies.Inheritances {
		list.Files = append(list.Files, earlier.Files...)
	}
	builtOn := tree.Earlier
	if tree.IsMirror && left.reusable {
		list.Parked, builtOn = tree.CachedDir(), tree.Mirror().BuiltOn()
	}
	for _, earlier := range builtOn {
		if earlier.Key != run.TaskKey() || !left.reusable {
			list.BuiltOn = append(list.BuiltOn, earlier)
		}
	}
	if o.status == record.Pass {
		named, err := namedOutputs(tree, w, left.repo.Root)
		if err != nil {
			return list, err
		}
		list.Files = append(list.Files, named...)
	}
	elsewhere := scan.SetOf(saved.Files)
	for _, artifact := range o.artifacts {
		if file := path.Join(run.Call.Folder, artifact); !tree.IsMirror && !config.Matches(w.globs, file) {
			elsewhere[file] = true
		}
	}
	list.Files = slices.DeleteFunc(mirror.SortOutputs(list.Files), func(file apply.Output) bool {
		return elsewhere[file.Path] || file.Kind == mirror.Installed && tree.IsMirror && !left.reusable
	})
	isByProduct := map[string]bool{}
	for i := range list.Files {
		file := &list.Files[i]
		if _, isKnown := isByProduct[file.Root]; !isKnown && file.Kind == mirror.Installed {
			isByProduct[file.Root] = !w.applied && deps.IsFilledByTasks(filepath.Join(tree.Dir, file.Root))
		}
		isNamed := len(w.globs) == 0 || w.areExtra && !w.whole || config.Matches(w.globs, file.Path)
		file.KeptOnly = file.Kind == mirror.Metadata || !isNamed || w.isCandidate || isByProduct[file.Root]
	}
	return list, nil
}

// namedOutputs lists the files of a pass that are outputs whether or not it wrote them.
func namedOutputs(tree *worktree.Tree, w wanted, checkout string) ([]apply.Output, error) {
	matches, err := matching(context.Background(), tree.Dir, w.globs)
	m := tree.Mirror()
	if m != nil && w.programs {
		matches = m.Programs()
	}
	if err != nil || len(matches) == 0 {
		return nil, err
	}
	manifest, err := scan.Load(tree.Manifest())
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
			if file = m.Describe(match, tree.Began); file.Kind != mirror.Built && !w.whole {
				continue
			}
		}
		files = append(files, file)
	}
	markSame(files, tree.Dir, tree.Dir, checkout)
	return files, nil
}

// markSame finds the outputs in dir, which were made in tree, that the checkout has as they are.
func markSame(files []apply.Output, dir, tree, checkout string) {
	relocation := mirror.FromWorktree(tree, checkout)
	for i, file := range files {
		files[i].Same = checkout != "" && relocation.Same(dir+"/"+file.Path, checkout+"/"+file.Path)
	}
}

// matching lists the files and links that the globs match, or that lie in a folder which does.
func matching(ctx context.Context, root string, globs []string) ([]scan.Entry, error) {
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
	folders := scan.SetOf(scan.Paths(tops))
	tops = slices.DeleteFunc(tops, func(e scan.Entry) bool { return folders.Covers(path.Dir(e.Path)) })
	entries, err := scan.Expand(root, tops, func(e scan.Entry) bool {
		return ctx.Err() == nil && path.Base(e.Path) != ".git"
	})
	return slices.DeleteFunc(entries, func(e scan.Entry) bool {
		return !e.Now.Storable() || strings.Contains("/"+e.Path+"/", "/.git/")
	}), cmp.Or(context.Cause(ctx), err)
}

type buildFolders struct {
	root  string
	known scan.Set
}

// cover reports whether dir is a build folder, or lies in one.
func (b buildFolders) cover(dir string) bool {
	covered, known := b.known[dir]
	if !known {
		covered = b.cover(path.Dir(dir)) || mirror.IsBuildDir(filepath.Join(b.root, dir))
		b.known[dir] = covered
	}
	return covered
}
