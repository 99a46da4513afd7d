package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// DirsWith lists the directories that have a file of the base whose name matches a glob.
// The glob has at most one star.
func (t *Tree) DirsWith(glob string) []string {
	start, end, isGlob := strings.Cut(glob, "*")
	files := t.manifest.Select(func(n *scan.Node) bool {
		return n.Name == glob || isGlob && strings.HasPrefix(n.Name, start) && strings.HasSuffix(n.Name, end)
	})
	dirs := scan.Set{}
	for _, file := range files {
		dirs[path.Dir(file)] = true
	}
	return slices.Sorted(maps.Keys(dirs))
}

// PackagesOf lists the directories of a project that have a tracked manifest.
func (t *Tree) PackagesOf(d deps.Dependencies) []string {
	if d.Single {
		return []string{d.Dir}
	}
	apart := scan.SetOf(d.Apart)
	return slices.DeleteFunc(t.DirsWith(d.Manifest), func(dir string) bool {
		return !disk.Within(d.Dir, dir) || strings.Contains(dir+"/", d.InstallDir+"/") || apart.Covers(dir)
	})
}

// Installed returns the directories of the user's dependencies, and whether they were
// installed from the same lockfile as the tree has. With no lockfile, every manifest
// must be the same.
func (t *Tree) Installed(ctx context.Context, checkout string, d deps.Dependencies) (dirs []string, fit bool) {
	var compared []string
	for _, name := range []string{d.Lockfile, d.Patches} {
		if name != "" {
			compared = append(compared, path.Join(d.Dir, name))
		}
	}
	for _, pkg := range t.PackagesOf(d) {
		if dir := path.Join(pkg, d.InstallDir); disk.Exists(filepath.Join(checkout, dir)) {
			dirs = append(dirs, dir)
		}
		if d.Lockfile == "" {
			compared = append(compared, path.Join(pkg, d.Manifest))
		}
	}
	differs := func(rel string) bool { return !maps.Equal(contents(ctx, checkout, rel), contents(ctx, t.Dir, rel)) }
	if !slices.Contains(dirs, path.Join(d.Dir, d.InstallDir)) || slices.ContainsFunc(compared, differs) {
		return dirs, false
	}
	return dirs, d.Matches(filepath.Join(checkout, d.Dir), filepath.Join(t.Dir, d.Dir))
}

// contents digests each file at or below a path.
func contents(ctx context.Context, root, rel string) map[string]string {
	digests := map[string]string{}
	entries, _ := scan.Below(ctx, root, []string{rel}) // what cannot be read differs
	for _, entry := range entries {
		if !entry.Now.IsDir() {
			digests[entry.Path], _ = disk.DigestContext(ctx, filepath.Join(root, entry.Path))
		}
	}
	return digests
}

// toolDirName, in the state directory, holds what the ecosystems keep for a tree.
const toolDirName = "own"

// ToolDir is a directory outside the tree, for the files that package deps asks for. It lasts as long as the tree
// does, or for one run if that is jailed, since what a jailed task writes must not reach another run. It is a
// separate area, because the slot's area refuses deletions while the slot is under a hold.
func (t *Tree) ToolDir() (_ disk.Area, err error) {
	parent := t.State
	if t.Jail {
		if parent, err = t.Temp(); err != nil {
			return "", err
		}
	}
	return disk.MakeArea(filepath.Join(parent, toolDirName))
}

// WriteToolFiles writes files into subdirectories of ToolDir. Each of those is only rebuilt when its files differ
// from last time, so that what a setup command has added there stays.
func (t *Tree) WriteToolFiles(files []deps.File) error {
	if len(files) == 0 {
		return nil
	}
	area, err := t.ToolDir()
	if err != nil {
		return err
	}
	dirs := map[string][]deps.File{}
	for _, file := range files {
		top, _, _ := strings.Cut(strings.TrimPrefix(file.Path, string(area)+"/"), "/")
		dirs[top] = append(dirs[top], file)
	}
	for top, wanted := range dirs {
		stamp := area.Path(top, fmt.Sprintf(".made-%x", sha256.Sum256(fmt.Appendf(nil, "%q", wanted))))
		if disk.Exists(stamp) {
			continue
		}
		if err = area.Remove(area.Path(top)); err != nil {
			return err
		}
		for _, file := range append(wanted, deps.File{Path: stamp}) {
			if err = makeFile(file); err != nil {
				return err
			}
		}
	}
	return nil
}

func makeFile(file deps.File) error {
	if err := os.MkdirAll(filepath.Dir(file.Path), 0o777); err != nil {
		return err
	}
	if file.Target != "" {
		return os.Symlink(file.Target, file.Path)
	}
	return os.WriteFile(file.Path, []byte(file.Text), 0o755) // some are scripts
}
