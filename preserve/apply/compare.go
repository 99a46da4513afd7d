package apply

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"devtask/internal/git"
	"devtask/preserve/apply/rewrite"
)

// oldFiles is what is at the paths that an edit replaces or deletes.
type oldFiles map[string]rewrite.Identity

// readOld also lists the plain files that differ from their blobs. If every file has exactly the bytes and the
// mode that the snapshot holds, git need not be asked.
func (e checkoutEdit) readOld() (found oldFiles, converted []string, isExact bool, err error) {
	found, isExact = oldFiles{}, true
	for _, change := range e.Changes {
		if !isFile(change.Old) {
			continue
		}
		// The identity comes first, so a save either fails the comparison or changes the identity.
		var isBlob bool
		id, err := rewrite.Inspect(e.root(), change.Path, func(data []byte) { isBlob = git.IsBlobOf(data, change.Was) })
		if err != nil {
			return nil, nil, false, err
		}
		found[change.Path] = id
		if id.IsFile() && !isBlob && !git.IsBlob(filepath.Join(e.root(), change.Path), change.Was) {
			converted = append(converted, change.Path)
		}
		isExact = isExact && id.IsFile() && change.Old.IsRegular() && (id.Mode&0o100 != 0) == (change.Old == executable)
	}
	return found, converted, isExact && len(converted) == 0, nil
}

// checkConverted fails unless git takes the files for those of the snapshot. It returns those of which a filter
// hides a part.
func (e checkoutEdit) checkConverted(
	ctx context.Context, found oldFiles, converted []string, dir string,
) (hidden []string, err error) {
	var back []git.Change
	for _, change := range e.Changes {
		if isFile(change.Old) {
			back = append(back, git.Change{Path: change.Path, New: change.Old, Object: change.Was})
		}
	}
	view, err := e.checkout.Reading.ForExport(ctx, filepath.Join(dir, "old-index"), e.Snapshot.Tree(), back)
	if err == nil {
		err = compare(ctx, view, found)
	}
	if err != nil {
		// Only the user's index knows the files that the snapshot took without reading them.
		if view, err = e.checkout.OnCopyOfIndex(dir); err == nil {
			err = view.ReadTree(ctx, e.Snapshot.Tree())
		}
		if err == nil {
			err = compare(ctx, view, found)
		}
	}
	if err != nil {
		return nil, err
	}
	return e.hiddenByFilters(ctx, view, converted, filepath.Join(dir, "old")), nil
}

// compare reads the files as a snapshot does, and fails if one differs from the index of view.
func compare(ctx context.Context, view git.Repo, found oldFiles) error {
	entries, err := view.Entries(ctx)
	if err != nil {
		return err
	}
	var unhide []git.IndexEntry
	var read []string
	wanted := map[string]git.IndexEntry{}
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
		read, wanted[entry.Path] = append(read, entry.Path), entry
	}
	if err = view.SetEntries(ctx, unhide); err != nil {
		return err
	}
	if err = view.Add(ctx, read); err != nil {
		return err
	}
	if entries, err = view.Entries(ctx); err != nil {
		return err
	}
	for _, entry := range entries {
		if was := wanted[entry.Path]; was.Mode == entry.Mode && was.Object == entry.Object {
			delete(wanted, entry.Path)
		}
	}
	for _, path := range read {
		if _, differs := wanted[path]; differs {
			return &rewrite.ChangedError{Path: path}
		}
	}
	return nil
}

// hiddenByFilters lists the files that git could not recreate from their blobs, ignoring line endings.
func (e checkoutEdit) hiddenByFilters(ctx context.Context, view git.Repo, converted []string, dir string) []string {
	_ = view.ExportPaths(ctx, dir, converted) // a file that is missing then differs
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
