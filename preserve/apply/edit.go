// Package apply brings a change between two git trees into the user's checkout,
// through the package rewrite, and keeps the journals of doing so.
package apply

import (
	"context"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/preserve/apply/rewrite"
)

// Edit is a change to the user's files.
type Edit struct {
	// Conflicts are the paths in the way. With any, nothing can be written.
	Conflicts []string
	Changes   []git.Change
	// Snapshot holds the files as they are, and To as they should be.
	Snapshot git.Commit
	To       git.Tree

	checkout Checkout
}

// Checkout is the user's checkout with an index of ours.
type Checkout struct {
	// Reading has the filters that the snapshot was taken with.
	Reading git.Repo
	// Writing has those that the result may choose from.
	Writing git.Repo
	// Leaving are the ignored files that the same apply deletes.
	Leaving []string
}

// Merge is the edit that merges the change from base to result into snapshot.
func (c Checkout) Merge(ctx context.Context, snapshot, base, result git.Commit) (Edit, error) {
	to, conflicts, err := c.Writing.MergeFrom(ctx, base, snapshot.Tree(), result.Tree())
	if err != nil || len(conflicts) > 0 {
		return Edit{Conflicts: conflicts, Snapshot: snapshot, checkout: c}, err
	}
	return c.Towards(ctx, snapshot, to)
}

// Towards is the edit that makes a tree of snapshot.
func (c Checkout) Towards(ctx context.Context, snapshot git.Commit, to git.Tree) (Edit, error) {
	changes, err := c.Writing.Diff(ctx, snapshot.Tree(), to)
	if err != nil {
		return Edit{}, err
	}
	e := Edit{Changes: changes, Snapshot: snapshot, To: to, checkout: c}
	deleted := slices.Clone(c.Leaving)
	for _, change := range changes {
		if isFile(change.Old) && change.New == git.ModeAbsent {
			deleted = append(deleted, change.Path)
		}
	}
	leaving := rewrite.NamesOf(e.root(), deleted)
	changed := scan.SetOf(git.ChangedPaths(changes))
	for _, change := range changes {
		// The snapshot has no copy of an ignored file, or of a submodule's folder.
		needsRoom := !isFile(change.Old) && isFile(change.New) || change.Old == git.ModeAbsent
		if e.wayBlocked(change.Path, leaving, changed) || needsRoom && !leaving.Vacate(change.Path) {
			e.Conflicts = append(e.Conflicts, change.Path)
		}
	}
	return e, nil
}

func (e Edit) root() string { return e.checkout.Reading.Root }

// isFile reports whether a mode is that of a plain file or a symlink.
func isFile(mode git.Mode) bool { return mode != git.ModeAbsent && mode != git.ModeGitlink }

// wayBlocked reports whether the folder of a path cannot be made, or written to.
func (e Edit) wayBlocked(file string, leaving rewrite.Names, changed scan.Set) bool {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		full := filepath.Join(e.root(), dir)
		_, behindLink := disk.SymlinkOnWay(e.root(), path.Dir(dir))
		switch {
		case behindLink:
		case disk.IsDir(full):
			submodule := changed[dir] && disk.Exists(filepath.Join(full, ".git"))
			return submodule || unix.Access(full, unix.W_OK) != nil
		case dir == "." || disk.Exists(full) && !leaving.Has(dir):
			return true
		}
	}
}
