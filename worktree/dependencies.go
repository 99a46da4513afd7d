package worktree

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/internal/scan"
)

// PackagesOf lists the folders of a project that have a tracked manifest.
func (t *Tree) PackagesOf(d ecosystem.Dependencies) []string {
	var folders []string
	for _, manifest := range t.manifest.Select(func(n *scan.Node) bool { return n.Name == d.Manifest }) {
		if disk.Within(d.Dir, manifest) && !strings.Contains(manifest, d.Folder+"/") {
			folders = append(folders, path.Dir(manifest))
		}
	}
	return folders
}

// Installed returns the folders of the user's dependencies, and whether they were
// installed from the same lockfile as the tree has. With no lockfile, every manifest
// must be the same.
func (t *Tree) Installed(checkout string, d ecosystem.Dependencies) (folders []string, fit bool) {
	var compared []string
	if d.Lockfile != "" {
		compared = []string{path.Join(d.Dir, d.Lockfile)}
	}
	for _, pkg := range t.PackagesOf(d) {
		if folder := path.Join(pkg, d.Folder); disk.Exists(filepath.Join(checkout, folder)) {
			folders = append(folders, folder)
		}
		if d.Lockfile == "" {
			compared = append(compared, path.Join(pkg, d.Manifest))
		}
	}
	differs := func(file string) bool {
		theirs, err := disk.Digest(filepath.Join(checkout, file))
		ours, _ := disk.Digest(filepath.Join(t.Dir, file))
		return err != nil || theirs != ours
	}
	return folders, slices.Contains(folders, path.Join(d.Dir, d.Folder)) && !slices.ContainsFunc(compared, differs)
}

// DropCaches removes the adopted caches that have this name.
func (t *Tree) DropCaches(name string) error {
	var errs []error
	for _, cache := range t.kept {
		if path.Base(cache) == name {
			errs = append(errs, t.delete(cache))
		}
	}
	return errors.Join(errs...)
}

// Packages is PackagesOf for Node.
//
// Deprecated: use PackagesOf.
func (t *Tree) Packages(dir string) []string { return t.PackagesOf(ecosystem.Node{}.Layout(dir, "")) }

// NodeModules is Installed for Node.
//
// Deprecated: use Installed.
func (t *Tree) NodeModules(checkout, dir, lockfile string) (folders []string, usable bool) {
	return t.Installed(checkout, ecosystem.Node{}.Layout(dir, lockfile))
}
