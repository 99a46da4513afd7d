package runner

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/ecosystem"
	"devtask/internal/scan"
	"devtask/task/internal/plan"
	"devtask/task/internal/site"
	"devtask/worktree"
)

// dependencyCaches are patterns for wherever dependencies may be, since a tree's
// packages are not known before it is checked out.
func (r run) dependencyCaches() []string {
	var caches []string
	for _, d := range r.plan.Provided.Dependencies {
		caches = append(caches, config.Rooted(d.Dir, append([]string{"**/" + d.Folder}, d.Others...))...)
	}
	return caches
}

// provideDependencies copies the user's where they fit the tree, and returns the
// commands that install the others.
func (r run) provideDependencies(ctx context.Context, repo *site.Repo, tree *worktree.Tree) ([]setup, error) {
	// Now that the packages are known, a fixture with the name of their folder is no cache.
	tree.Caches = r.declaredCaches()
	for _, d := range r.plan.Provided.Dependencies {
		tree.Caches = append(tree.Caches, config.Rooted(d.Dir, d.Others)...)
		for _, pkg := range tree.PackagesOf(d) {
			tree.Caches = append(tree.Caches, config.Rooted(pkg, []string{d.Folder})...)
		}
	}
	var installs []setup
	for _, d := range r.plan.Provided.Dependencies {
		folders, fit := tree.Installed(repo.Root, d)
		if fit {
			if err := errors.Join(tree.DropCaches(d.Folder), tree.Copy(ctx, repo.Root, folders)); err != nil {
				return nil, err
			}
			continue
		}
		install, needed, err := r.installFor(tree, d)
		switch {
		case err != nil:
			return nil, err
		case needed:
			installs = append(installs, install)
		default:
			if err = tree.DropCaches(d.Folder); err != nil {
				return nil, err
			}
		}
	}
	return installs, nil
}

// installFor looks at the tree, which may use another package manager than the
// checkout, or none.
func (r run) installFor(tree *worktree.Tree, d ecosystem.Dependencies) (_ setup, needed bool, err error) {
	language, known := ecosystem.Of(d.Manifest)
	if !known {
		return setup{}, false, fmt.Errorf("this devtask cannot install for %s; upgrade it", d.Manifest)
	}
	folder := r.plan.Place.Folder
	install, needed := language.Install(filepath.Join(tree.Dir, folder), tree.Dir)
	if !needed {
		return setup{}, false, nil
	}
	dir, err := filepath.Rel(filepath.Join(tree.Dir, folder), install.Dir)
	if err != nil {
		return setup{}, false, fmt.Errorf("cannot find the lockfile's folder: %w", err)
	}
	key := config.Rooted(path.Join(folder, dir), install.Key)
	for _, pkg := range tree.PackagesOf(d) {
		key = append(key, config.Rooted(pkg, []string{d.Manifest})...)
	}
	command := config.Stage{Name: install.Tool + "-install", Run: install.Command, Tool: install.Tool, Dir: dir}
	return setup{stage: r.plan.Provided.Command(command), key: key, runtime: install.Runtime, unasked: true}, true, nil
}

// installedDigest stands for the user's dependencies. They are too many to read, so
// their files' identities stand for their contents.
func installedDigest(root string, d ecosystem.Dependencies) (string, error) {
	top := []scan.Entry{{Path: d.Dir, Now: scan.Lstat(filepath.Join(root, d.Dir))}}
	files, err := scan.List(root, top, func(e scan.Entry) bool { return filepath.Base(e.Path) != ".git" })
	files = slices.DeleteFunc(files, func(e scan.Entry) bool { return !strings.Contains(e.Path, d.Folder+"/") })
	return plan.Hash(files), err
}
