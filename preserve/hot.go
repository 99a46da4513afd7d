package preserve

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"
	"devtask/worktree/hot"
)

// WithSaves returns the checkout of a hot run with another Base: a snapshot that has the saves which were copied
// into it. A result on that base holds only what the task did, so applying it neither repeats nor undoes a save.
// Any other checkout is returned as it is. It writes to index, and pins nothing.
func WithSaves(ctx context.Context, repo git.Repo, c *checkout.Checkout, index string) (*checkout.Checkout, error) {
	saves, err := hot.Load(c)
	var deleted []git.IndexEntry
	written := map[string][]string{}
	for _, rel := range saves.Paths() {
		switch v, _ := saves.Find(rel); {
		case !v.InSnapshot:
		case v.IsDeletion():
			deleted = append(deleted, git.Removal(rel, c.Base))
		default:
			written[v.Root] = append(written[v.Root], rel)
		}
	}
	if len(deleted)+len(written) == 0 {
		return c, err
	}
	defer os.Remove(index) //nolint:errcheck // it is scratch space
	all := slices.Concat(slices.Collect(maps.Values(written))...)
	splice, err := repo.Splice(ctx, c.Base.Tree(), append(all, git.EntryPaths(deleted)...))
	if err == nil {
		err = splice.Set(deleted)
	}
	for root, paths := range written {
		if err == nil {
			err = splice.Add(ctx, repo.OnTree(root, index), paths)
		}
	}
	var tree git.Tree
	if err == nil {
		tree, err = splice.Store(ctx)
	}
	if err != nil {
		return c, err
	}
	moved := *c
	moved.Head, moved.Snapshot, moved.BaseHasSaves = c.Start(), true, true
	moved.Base, err = repo.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree: tree, Parents: []git.Commit{c.Start()},
		Message: "devtask: snapshot of uncommitted work, with later saves" + git.Trailer(git.RunRef(c.Run, "base")),
	})
	if err != nil {
		return c, err
	}
	return &moved, nil
}

// withSaves returns the request for the checkout of WithSaves, whose base it pins.
func (r Request) withSaves(ctx context.Context) (Request, error) {
	index := filepath.Join(r.Checkout.State, "saves-index")
	if r.Checkout.State != "" {
		_ = os.Remove(index + ".lock") // left by a killed owner
	}
	moved, err := WithSaves(ctx, r.Repo, r.Checkout, index)
	if err == nil && moved.BaseHasSaves {
		err = r.Repo.Hide(ctx, git.RunRef(r.Run, "base"), moved.Base)
		r.Checkout, r.Branch = moved, false
	}
	if err != nil {
		return r, fmt.Errorf("cannot store the saves that were copied into the run: %w", err)
	}
	return r, nil
}

// leaveOutSaves takes the user's saves out of the changes that a scan has found.
func (k *capture) leaveOutSaves() error {
	if k.saves == nil { // after the scan, so that they include every save that it saw
		saves, err := hot.Load(k.checkout)
		if err != nil {
			return err
		}
		k.saves = &saves
	}
	k.store = slices.DeleteFunc(k.store, func(e scan.Entry) bool { return k.saves.HasUsersVersion(e.Path) })
	k.remove = slices.DeleteFunc(k.remove, k.saves.HasUsersVersion)
	if !k.checkout.BaseHasSaves {
		return nil
	}
	// The manifest lacks the files that the user has added, so the scan took them for new, or missed their deletion.
	for i, e := range k.store {
		if v, found := k.saves.Find(e.Path); found && v.InSnapshot {
			k.store[i].Was = v.Stat
		}
	}
	removed := scan.SetOf(k.remove)
	for _, rel := range k.saves.Paths() {
		v, _ := k.saves.Find(rel)
		isGone := !scan.Lstat(filepath.Join(k.checkout.Dir, rel)).Storable()
		if v.InSnapshot && !v.IsDeletion() && isGone && !removed[rel] {
			k.remove = append(k.remove, rel)
		}
	}
	return nil
}

// noteSaves adds to the result what the user's saves did to the run.
func (s *saver) noteSaves(k *capture) {
	if k.saves != nil {
		s.saved.Base, s.saved.Saves = s.Checkout.Base, len(k.saves.Paths())
	}
	dir := filepath.Join(s.Dir, OverwrittenName)
	if paths := hot.Overwritten(dir); len(paths) > 0 {
		s.saved.Extras = append(s.saved.Extras, dir)
		s.notice("Your saves replaced what the task had written to %s. Its versions are kept in %s",
			text.List(paths), dir)
	}
}
