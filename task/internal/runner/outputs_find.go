package runner

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/worktree"
	"devtask/worktree/mirror"
)

// findOutputs lists the outputs in a tree that has been saved, sorted by path.
func findOutputs(tree *worktree.Tree, w wanted, saved preserve.Saved) ([]apply.Output, error) {
	var files []apply.Output
	globs := w.globs
	taken := scan.SetOf(saved.Files)
	if m := tree.Mirror(); m != nil {
		differing, err := m.Outputs()
		if err != nil {
			return nil, err
		}
		for _, file := range differing {
			if !taken[file.Path] && (len(globs) == 0 || config.Matches(globs, file.Path)) {
				files = append(files, apply.Output{Path: file.Path, Now: file.Now, Was: file.Was, Mirrored: true})
				taken[file.Path] = true
			}
		}
	}
	matches, err := matching(tree.Dir, globs)
	matches = slices.DeleteFunc(matches, func(e scan.Entry) bool { return taken[e.Path] })
	if err == nil && len(matches) > 0 {
		matches, err = builtAmong(tree, matches, w.whole)
	}
	for _, match := range matches {
		files = append(files, apply.Output{Path: match.Path, Now: match.Now})
	}
	slices.SortFunc(files, func(a, b apply.Output) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b apply.Output) bool { return a.Path == b.Path }), err
}

// matching lists the files and links that the globs match, or that lie in a folder which does.
func matching(root string, globs []string) ([]scan.Entry, error) {
	var tops []scan.Entry
	for _, glob := range globs {
		err := doublestar.GlobWalk(os.DirFS(root), glob, func(match string, _ fs.DirEntry) error {
			if _, linked := disk.SymlinkOnWay(root, path.Dir(match)); !linked {
				tops = append(tops, scan.Entry{Path: match, Now: scan.Lstat(filepath.Join(root, match))})
			}
			return nil
		}, doublestar.WithNoFollow())
		if err != nil {
			return nil, err
		}
	}
	folders := scan.SetOf(scan.Paths(tops))
	tops = slices.DeleteFunc(tops, func(e scan.Entry) bool { return folders.Covers(path.Dir(e.Path)) })
	entries, err := scan.Expand(root, tops, func(e scan.Entry) bool { return path.Base(e.Path) != ".git" })
	return slices.DeleteFunc(entries, func(e scan.Entry) bool {
		return !e.Now.Storable() || strings.Contains("/"+e.Path+"/", "/.git/")
	}), err
}

// builtAmong drops the files that the tree was given. A mirror has named all that differs
// outside its build folders, which is enough unless the whole is wanted.
func builtAmong(tree *worktree.Tree, entries []scan.Entry, whole bool) ([]scan.Entry, error) {
	if tree.Mirror() != nil && !whole {
		folders := buildFolders{root: tree.Dir, known: scan.Set{".": false}}
		entries = slices.DeleteFunc(entries, func(e scan.Entry) bool { return !folders.cover(path.Dir(e.Path)) })
		if len(entries) == 0 {
			return nil, nil
		}
	}
	manifest, err := scan.Load(tree.Manifest())
	if err != nil {
		return nil, err
	}
	submodules, copied := tree.SubmodulePaths(), scan.SetOf(tree.Copied)
	return slices.DeleteFunc(entries, func(e scan.Entry) bool {
		isTracked := manifest.Find(e.Path) != nil && !copied.Covers(e.Path)
		return isTracked || submodules.Covers(e.Path)
	}), nil
}

type buildFolders struct {
	root  string
	known scan.Set
}

// cover reports whether dir is a build folder, or lies in one.
func (b buildFolders) cover(dir string) bool {
	covered, known := b.known[dir]
	if !known {
		covered = b.cover(path.Dir(dir)) || mirror.IsBuildFolder(filepath.Join(b.root, dir))
		b.known[dir] = covered
	}
	return covered
}
