package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"
)

// hooks says where the user's hooks are, and where the tree has its copy.
type hooks struct {
	// dir has the user's. Rel is its path in the checkout, if it is there: scripts such as
	// husky's find the project from their own path, so the copy has the same one.
	dir, rel string
	// setting is the tree's core.hooksPath, or empty.
	setting string
}

func hooksOf(spec Spec, t *checkout.Checkout) hooks {
	repo := spec.Repo
	setting, isSet := spec.Config["core.hookspath"]
	if !isSet {
		return hooks{dir: filepath.Join(repo.Common, "hooks")}
	}
	path := repo.Client().ExpandHome(setting)
	h := hooks{dir: disk.From(cmp.Or(repo.Root, repo.Common), path), setting: filepath.Join(t.GitDir(), "hooks")}
	resolved := disk.Resolve(h.dir)
	rel, err := filepath.Rel(repo.Root, resolved)
	switch isOwn := repo.Root != "" && err == nil && filepath.IsLocal(rel) && !disk.Within(".git", rel); {
	case setting == "" || setting == os.DevNull:
		return hooks{setting: os.DevNull}
	case isOwn && !filepath.IsAbs(path) && resolved == h.dir:
		h.rel, h.setting = rel, setting
	case isOwn:
		h.rel, h.setting = rel, filepath.Join(t.Dir, rel)
	}
	return h
}

// copyHooks needs the tree's files, since a hook may be one of them.
func (t *Tree) copyHooks(ctx context.Context) error {
	h, into := hooksOf(t.spec, &t.Checkout), filepath.Join(t.GitDir(), "hooks")
	err := os.Mkdir(into, 0o777)
	if h.rel != "" {
		return cmp.Or(err, t.copyProjectsHooks(ctx, h))
	}
	for _, entry := range disk.List(h.dir) {
		from, to := filepath.Join(h.dir, entry.Name()), filepath.Join(into, entry.Name())
		rel, relErr := filepath.Rel(t.spec.Repo.Root, disk.Resolve(from))
		counterpart := filepath.Join(t.Dir, rel)
		switch {
		case strings.HasSuffix(from, ".sample"):
		case relErr == nil && filepath.IsLocal(rel) && !disk.Within(".git", rel) && disk.Exists(counterpart):
			target, _ := filepath.Rel(into, counterpart)
			err = errors.Join(err, os.Symlink(target, to))
		case disk.IsDir(disk.Resolve(from)):
			err = errors.Join(err, copySmall(disk.Resolve(from), to))
		case dependsOnItsPath(disk.Resolve(from), entry.Name(), t.spec.Repo.Common):
			script := "#!/bin/sh\nexec " + text.SingleQuote(disk.Resolve(from)) + ` "$@"` + "\n"
			err = errors.Join(err, os.WriteFile(to, []byte(script), 0o777))
		case entry.Type().IsRegular() || disk.Exists(disk.Resolve(from)) && entry.Type() == os.ModeSymlink:
			if copyErr := disk.CopyFile(disk.Resolve(from), to); !errors.Is(copyErr, os.ErrNotExist) {
				err = errors.Join(err, copyErr)
			}
		}
	}
	return err
}

// copyProjectsHooks copies a hooks directory inside the checkout that the base lacks, as when it is ignored.
func (t *Tree) copyProjectsHooks(ctx context.Context, h hooks) error {
	_, viaSymlink := disk.SymlinkOnWay(t.Dir, h.rel)
	if viaSymlink || !disk.IsDir(disk.Resolve(h.dir)) || disk.Exists(filepath.Join(t.Dir, h.rel)) {
		return nil
	}
	exclude := filepath.Join(t.GitDir(), "info", "exclude")
	rules, _ := os.ReadFile(exclude) // there need not be any
	return errors.Join(
		t.Copy(ctx, t.spec.Repo.Root, []string{h.rel}), writeFile(exclude, string(rules)+"\n/"+h.rel+"\n"))
}

// dependsOnItsPath reports whether a hook belongs to a tool outside the repository, and finds its files from its
// own path.
func dependsOnItsPath(hook, name, gitDir string) bool {
	isProgram := scan.Lstat(hook).IsRegular() && scan.Lstat(hook).Mode&0o111 != 0
	return isProgram && filepath.Base(hook) == name && !disk.Within(gitDir, hook) &&
		slices.ContainsFunc([]string{"/..", "readlink", "realpath"}, func(word string) bool {
			return disk.Mentions(hook, word)
		})
}
