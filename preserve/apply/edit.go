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

// checkoutEdit is a planned change to the user's files.
type checkoutEdit struct {
	// Conflicts are the paths in the way. If there are any, nothing can be written.
	Conflicts []string
	Changes   []git.Change
	// Snapshot holds the files as they are, and To as they should be.
	Snapshot git.Commit
	To       git.Tree

	checkout checkoutView
}

// checkoutView is the user's checkout with a private index.
type checkoutView struct {
	// Reading has the filters that the snapshot was taken with.
	Reading git.Repo
	// Writing has only the filters that the result is allowed to use.
	Writing git.Repo
	// Leaving are the ignored files that the same apply deletes.
	Leaving []string
	// OnCopyOfIndex is Reading with a copy of the user's index in dir. Its cost grows with the checkout.
	OnCopyOfIndex func(dir string) (git.Repo, error)
}

// Merge returns the edit that merges the change from base to result into snapshot.
func (c checkoutView) Merge(ctx context.Context, snapshot, base, result git.Commit) (checkoutEdit, error) {
	if snapshot == base {
		return c.EditTo(ctx, snapshot, result.Tree())
	}
	to, conflicts, err := c.Writing.MergeFrom(ctx, base, snapshot.Tree(), result.Tree())
	if err != nil || len(conflicts) > 0 {
		return checkoutEdit{Conflicts: conflicts, Snapshot: snapshot, checkout: c}, err
	}
	return c.EditTo(ctx, snapshot, to)
}

// EditTo returns the edit that turns snapshot into a tree.
func (c checkoutView) EditTo(ctx context.Context, snapshot git.Commit, to git.Tree) (checkoutEdit, error) {
	changes, err := c.Writing.Diff(ctx, snapshot.Tree(), to)
	if err != nil {
		return checkoutEdit{}, err
	}
	e := checkoutEdit{Changes: changes, Snapshot: snapshot, To: to, checkout: c}
	deleted := slices.Clone(c.Leaving)
	for _, change := range changes {
		if isFile(change.Old) && change.New == git.ModeAbsent {
			deleted = append(deleted, change.Path)
		}
	}
	leaving := rewrite.NamesOf(e.root(), deleted)
	changed := scan.SetOf(git.ChangedPaths(changes))
	isBlocked := map[string]bool{}
	for _, change := range changes {
		dir := path.Dir(change.Path)
		if _, isKnown := isBlocked[dir]; !isKnown {
			isBlocked[dir] = e.isParentBlocked(change.Path, leaving, changed)
		}
		// The snapshot has no copy of an ignored file, or of a submodule's directory.
		needsRoom := !isFile(change.Old) && isFile(change.New) || change.Old == git.ModeAbsent
		if isBlocked[dir] || needsRoom && !leaving.LeaveEmpty(change.Path) {
			e.Conflicts = append(e.Conflicts, change.Path)
		}
	}
	return e, nil
}

func (e checkoutEdit) root() string { return e.checkout.Reading.Root }

// isFile reports whether a mode is that of a plain file or a symlink.
func isFile(mode git.Mode) bool { return mode != git.ModeAbsent && mode != git.ModeGitlink }

// isParentBlocked reports whether the directory of a path cannot be created or written to.
func (e checkoutEdit) isParentBlocked(file string, leaving rewrite.Names, changed scan.Set) bool {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		full := filepath.Join(e.root(), dir)
		switch {
		case disk.IsBehindSymlink(e.root(), dir):
		case disk.IsDir(full):
			submodule := changed[dir] && disk.Exists(filepath.Join(full, ".git"))
			return submodule || unix.Access(full, unix.W_OK) != nil
		case dir == "." || disk.Exists(full) && !leaving.Has(dir):
			return true
		}
	}
}
