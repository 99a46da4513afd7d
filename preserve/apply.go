package preserve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
)

// Merge is a result merged with a snapshot of the user's files, ready to write.
type Merge struct {
	// Conflicts are the paths in the way. With any, nothing can be written.
	Conflicts []string
	Changes   []git.Change

	view     git.Repo
	from, to git.Tree
}

// PrepareMerge merges the change from base to result into snapshot. View is the
// user's checkout with an index of ours.
func PrepareMerge(ctx context.Context, view git.Repo, snapshot, base, result git.Commit) (Merge, error) {
	m := Merge{view: view, from: snapshot.Tree()}
	var err error
	if m.to, m.Conflicts, err = view.MergeFrom(ctx, base, m.from, result.Tree()); err != nil || len(m.Conflicts) > 0 {
		return m, err
	}
	if m.Changes, err = view.Diff(ctx, m.from, m.to); err != nil {
		return m, err
	}
	removed := scan.Set{}
	for _, change := range m.Changes {
		removed[change.Path] = change.New == git.ModeAbsent && change.Old != git.ModeGitlink
	}
	for _, change := range m.Changes {
		if m.blocked(change, removed) {
			m.Conflicts = append(m.Conflicts, change.Path)
		}
	}
	return m, nil
}

// blocked reports whether writing a change would fail, or destroy an ignored
// file. The snapshot has no copy of those, and git overwrites them unasked.
func (m Merge) blocked(change git.Change, removed scan.Set) bool {
	for dir := path.Dir(change.Path); ; dir = path.Dir(dir) {
		full := filepath.Join(m.view.Root, dir)
		if dir != "." && disk.Exists(filepath.Join(full, ".git")) && slices.ContainsFunc(m.Changes, func(c git.Change) bool { return c.Path == dir }) {
			return true
		}
		if disk.IsDir(full) {
			if _, linked := disk.SymlinkOnWay(m.view.Root, dir); !linked {
				if unix.Access(full, unix.W_OK) != nil {
					return true
				}
				break
			}
		} else if disk.Exists(full) && !removed[dir] {
			return true
		}
	}
	// A submodule's folder is not in the snapshot either.
	replacesSubmodule := change.Old == git.ModeGitlink && change.New != git.ModeGitlink && change.New != git.ModeAbsent
	if change.Old != git.ModeAbsent && !replacesSubmodule || removed.Covers(path.Dir(change.Path)) {
		return false
	}
	inTheWay := false
	_ = filepath.WalkDir(filepath.Join(m.view.Root, change.Path), func(file string, entry fs.DirEntry, err error) error {
		inTheWay = inTheWay || err == nil && !entry.IsDir() && !removed[file[len(m.view.Root)+1:]]
		return nil
	})
	return inTheWay
}

// WriteUndo writes the patch that takes the merge back.
func (m Merge) WriteUndo(ctx context.Context, file string) error {
	return disk.WriteDurably(file, func(w io.Writer) error { return m.view.WriteDiff(ctx, w, m.to, m.from, git.Patch) })
}

// Write changes the user's files: all of them, or none.
func (m Merge) Write(ctx context.Context) error {
	before := make([]scan.Stat, len(m.Changes))
	for i, change := range m.Changes {
		before[i] = scan.Lstat(filepath.Join(m.view.Root, change.Path))
	}
	if err := m.view.ReadTree(ctx, m.from); err != nil {
		return err
	}
	err := m.view.Switch(ctx, m.from, m.to)
	if failure, ok := errors.AsType[*git.Error](err); ok && (strings.Contains(failure.Stderr, "not uptodate") || strings.Contains(failure.Stderr, "would be")) {
		return fmt.Errorf("a file changed just now, so nothing was written: %w", err)
	}
	if err != nil {
		err = errors.Join(err, m.rollBack(ctx, before))
	}
	// Git writes each file anew, which would open up one that the user keeps private.
	for i, change := range m.Changes {
		file := filepath.Join(m.view.Root, change.Path)
		if before[i].IsRegular() && (err != nil || change.Old == change.New) && scan.Lstat(file).IsRegular() {
			_ = os.Chmod(file, fs.FileMode(before[i].Mode&0o777))
		}
	}
	return err
}

func (m Merge) rollBack(ctx context.Context, before []scan.Stat) error {
	var restore []string
	for i, change := range slices.Backward(m.Changes) {
		file := filepath.Join(m.view.Root, change.Path)
		switch {
		case scan.Lstat(file) == before[i]:
		case change.Old == git.ModeAbsent:
			for os.Remove(file) == nil && filepath.Dir(file) != m.view.Root { // and the folders made for it
				file = filepath.Dir(file)
			}
		default:
			restore = append(restore, change.Path)
		}
	}
	return errors.Join(m.view.ReadTree(ctx, m.from), m.view.CheckOutPaths(ctx, restore))
}
