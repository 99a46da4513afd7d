package apply

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/preserve/apply/rewrite"
)

const executable git.Mode = "100755"

// Stage writes the new files below dir, and returns the plan that swaps them into the checkout. Hidden are the
// files to be replaced or deleted that have content which a git filter keeps out of git.
func (e checkoutEdit) Stage(ctx context.Context, dir string) (plan rewrite.Plan, hidden []string, err error) {
	found, converted, isExact, err := e.readOld()
	if err == nil && !isExact {
		hidden, err = e.checkConverted(ctx, found, converted, dir)
	}
	if err != nil {
		return plan, nil, err
	}
	staged := filepath.Join(dir, "new")
	if err = e.export(ctx, staged, filepath.Join(dir, "index")); err != nil {
		return plan, nil, err
	}
	var gone []string
	for _, change := range e.Changes {
		next := rewrite.Change{Path: change.Path, Expect: found[change.Path]}
		switch {
		case isFile(change.New):
			next.Staged = filepath.Join(staged, change.Path)
			if err = keepMode(next, change); err != nil {
				return plan, nil, err
			}
		case change.New == git.ModeGitlink:
			plan.Make = append(plan.Make, rewrite.Dir{Path: change.Path})
		case change.Old == git.ModeGitlink:
			plan.Drop = append(plan.Drop, change.Path)
			gone = append(gone, change.Path)
		default:
			gone = append(gone, change.Path)
		}
		plan.Changes = append(plan.Changes, next)
	}
	plan.Drop = slices.AppendSeq(plan.Drop, maps.Keys(scan.Parents(gone)))
	return plan, hidden, nil
}

// export writes the new files below dir, using the git attributes that apply after the edit.
func (e checkoutEdit) export(ctx context.Context, dir, index string) error {
	var paths []string
	var newAttributes bool
	for _, change := range e.Changes {
		newAttributes = newAttributes || path.Base(change.Path) == ".gitattributes"
		if isFile(change.New) {
			paths = append(paths, change.Path)
		}
	}
	view, err := e.checkout.Writing.ForExport(ctx, index, e.To, e.Changes)
	if err != nil {
		return err
	}
	if newAttributes {
		// Git prefers the attributes in the work tree to those in the index.
		view.Root = dir
		if err = e.linkUnchanged(dir); err != nil {
			return err
		}
	}
	return view.ExportPaths(ctx, dir, paths)
}

// linkUnchanged makes dir a work tree without the edit's files. It has symlinks to all the others, since a
// filter may be a script among them.
func (e checkoutEdit) linkUnchanged(dir string) error {
	paths := git.ChangedPaths(e.Changes)
	files := scan.SetOf(paths)
	changed := scan.Set{}
	parents := scan.Parents(paths)
	for _, name := range slices.AppendSeq(paths, maps.Keys(parents)) {
		changed[strings.ToLower(name)] = true
	}
	for parent := range parents {
		if files.Covers(parent) {
			continue
		}
		if err := os.MkdirAll(filepath.Join(dir, parent), 0o700); err != nil {
			return err
		}
		entries, _ := os.ReadDir(filepath.Join(e.root(), parent))
		for _, entry := range entries {
			name := path.Join(parent, entry.Name())
			if changed[strings.ToLower(name)] || strings.HasPrefix(entry.Name(), ".git") {
				continue
			}
			err := os.Symlink(filepath.Join(e.root(), name), filepath.Join(dir, name))
			if err != nil && !os.IsExist(err) {
				return err
			}
		}
	}
	return nil
}

// keepMode gives a new file the permissions of the old one, which may be private.
func keepMode(next rewrite.Change, change git.Change) error {
	if !next.Expect.IsFile() {
		return nil
	}
	staged, err := os.Lstat(next.Staged)
	if err != nil || !staged.Mode().IsRegular() {
		return err
	}
	mode := next.Expect.Mode
	switch {
	case change.Old == change.New:
	case change.New == executable:
		mode |= mode & 0o444 >> 2
	default:
		mode &^= 0o111
	}
	if mode == staged.Mode() {
		return nil
	}
	return os.Chmod(next.Staged, mode)
}
