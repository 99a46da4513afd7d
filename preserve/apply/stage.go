package apply

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/preserve/apply/rewrite"
)

const executable git.Mode = "100755"

// Stage writes the new files below dir, and returns the plan that swaps them into the checkout. Hidden are the
// files to be replaced or deleted that have content which a git filter keeps out of git.
func (e checkoutEdit) Stage(ctx context.Context, dir string) (plan rewrite.Plan, hidden []string, err error) {
	// In this order, a save either fails the comparison or changes the identity.
	found := map[string]rewrite.Identity{}
	for _, change := range e.Changes {
		if isFile(change.Old) {
			found[change.Path], err = rewrite.Identify(e.root(), change.Path)
			if err != nil {
				return plan, nil, err
			}
		}
	}
	if converted, isExact := e.compareBytes(found); !isExact {
		if err = e.compareWithSnapshot(ctx, found); err != nil {
			return plan, nil, err
		}
		hidden = e.hiddenByFilters(ctx, converted, filepath.Join(dir, "old"))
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

// compareBytes lists the plain files that differ from their blobs. If every file has exactly the bytes and the
// mode that the snapshot holds, git need not be asked, which takes a whole index.
func (e checkoutEdit) compareBytes(found map[string]rewrite.Identity) (converted []string, isExact bool) {
	isExact = true
	for _, change := range e.Changes {
		id, isOld := found[change.Path]
		if id.IsFile() && !git.IsBlob(filepath.Join(e.root(), change.Path), change.Was) {
			converted = append(converted, change.Path)
		}
		hasMode := id.IsFile() && change.Old.IsRegular() && (id.Mode&0o100 != 0) == (change.Old == executable)
		isExact = isExact && (!isOld || hasMode)
	}
	return converted, isExact && len(converted) == 0
}

// compareWithSnapshot reads the files as the snapshot did, and fails if one differs.
func (e checkoutEdit) compareWithSnapshot(ctx context.Context, found map[string]rewrite.Identity) error {
	view := e.checkout.Reading
	if err := view.ReadTree(ctx, e.Snapshot.Tree()); err != nil {
		return err
	}
	entries, err := view.Entries(ctx)
	if err != nil {
		return err
	}
	var unhide []git.IndexEntry
	var read []string
	for _, entry := range entries {
		id, changes := found[entry.Path]
		switch {
		case !changes || entry.Sparse && !id.Exists():
			continue
		case !id.IsFile() && id.Mode != fs.ModeSymlink:
			return &rewrite.ChangedError{Path: entry.Path}
		case entry.Hidden:
			unhide = append(unhide, entry)
		}
		read = append(read, entry.Path)
	}
	if err = view.SetEntries(ctx, unhide); err != nil {
		return err
	}
	if err = view.Add(ctx, read); err != nil {
		return err
	}
	differing, err := view.DiffIndex(ctx, e.Snapshot)
	for _, change := range differing {
		if _, changes := found[change.Path]; changes {
			return &rewrite.ChangedError{Path: change.Path}
		}
	}
	return err
}

// hiddenByFilters lists the files that git could not recreate from their blobs, ignoring line endings.
func (e checkoutEdit) hiddenByFilters(ctx context.Context, converted []string, dir string) []string {
	_ = e.checkout.Reading.ExportPaths(ctx, dir, converted) // a file that is missing then differs
	return slices.DeleteFunc(converted, func(file string) bool {
		actual, actualErr := digestOfLines(filepath.Join(e.root(), file))
		remade, remadeErr := digestOfLines(filepath.Join(dir, file))
		return actualErr == nil && remadeErr == nil && bytes.Equal(actual, remade)
	})
}

func digestOfLines(file string) ([]byte, error) {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(withoutReturns{sum}, f)
	return sum.Sum(nil), err
}

type withoutReturns struct{ to io.Writer }

func (w withoutReturns) Write(data []byte) (int, error) {
	_, err := w.to.Write(bytes.ReplaceAll(data, []byte("\r"), nil))
	return len(data), err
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
