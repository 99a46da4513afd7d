package worktree

import (
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// DirsWith lists the folders that have a file of the base whose name matches a glob.
// The glob has at most one star.
func (t *Tree) DirsWith(glob string) []string {
	start, end, isGlob := strings.Cut(glob, "*")
	files := t.manifest.Select(func(n *scan.Node) bool {
		return n.Name == glob || isGlob && strings.HasPrefix(n.Name, start) && strings.HasSuffix(n.Name, end)
	})
	folders := scan.Set{}
	for _, file := range files {
		folders[path.Dir(file)] = true
	}
	return slices.Sorted(maps.Keys(folders))
}

// PackagesOf lists the folders of a project that have a tracked manifest.
func (t *Tree) PackagesOf(d deps.Dependencies) []string {
	if d.Single {
		return []string{d.Dir}
	}
	apart := scan.SetOf(d.Apart)
	return slices.DeleteFunc(t.DirsWith(d.Manifest), func(folder string) bool {
		return !disk.Within(d.Dir, folder) || strings.Contains(folder+"/", d.InstallDir+"/") || apart.Covers(folder)
	})
}

// Installed returns the folders of the user's dependencies, and whether they were
// installed from the same lockfile as the tree has. With no lockfile, every manifest
// must be the same.
func (t *Tree) Installed(ctx context.Context, checkout string, d deps.Dependencies) (folders []string, fit bool) {
	var compared []string
	for _, name := range []string{d.Lockfile, d.Patches} {
		if name != "" {
			compared = append(compared, path.Join(d.Dir, name))
		}
	}
	for _, pkg := range t.PackagesOf(d) {
		if folder := path.Join(pkg, d.InstallDir); disk.Exists(filepath.Join(checkout, folder)) {
			folders = append(folders, folder)
		}
		if d.Lockfile == "" {
			compared = append(compared, path.Join(pkg, d.Manifest))
		}
	}
	differs := func(rel string) bool { return !maps.Equal(contents(ctx, checkout, rel), contents(ctx, t.Dir, rel)) }
	if !slices.Contains(folders, path.Join(d.Dir, d.InstallDir)) || slices.ContainsFunc(compared, differs) {
		return folders, false
	}
	return folders, d.Matches(filepath.Join(checkout, d.Dir), filepath.Join(t.Dir, d.Dir))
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

// DropUnclaimed removes the adopted caches that are caches no longer.
func (t *Tree) DropUnclaimed() error {
	unclaimed := slices.DeleteFunc(slices.Clone(t.kept), t.IsCache)
	return t.Drop(unclaimed)
}

// Drop removes those of these caches that came with the tree.
func (t *Tree) Drop(caches []string) error {
	var errs []error
	for _, cache := range caches {
		if i := slices.Index(t.kept, cache); i >= 0 {
			t.kept = slices.Delete(t.kept, i, i+1)
			errs = append(errs, t.delete(cache))
		}
		errs = append(errs, t.forgetCopy(cache))
	}
	return errors.Join(errs...)
}
