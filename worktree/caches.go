package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/mirror"
)

// CopiedCaches lists the caches that are copies from the user's checkout.
func (t *Tree) CopiedCaches() []string {
	return slices.DeleteFunc(slices.Clone(t.Copied), func(path string) bool { return !t.IsCache(path) })
}

// PresentCaches lists the caches that the tree has now.
func (t *Tree) PresentCaches() ([]string, error) {
	changes, err := scan.Compare(t.Dir, t.manifest, t.SubmodulePaths())
	if err != nil {
		return nil, err
	}
	added, err := t.expandToKept(changes.Added, nil)
	return slices.DeleteFunc(scan.Paths(added), func(path string) bool { return !t.IsCache(path) }), err
}

// expandToKept expands each added directory that contains a declared cache, or an entry of the mirror.
func (t *Tree) expandToKept(added []scan.Entry, entries []string) ([]scan.Entry, error) {
	isEntry, leadsToEntry := scan.SetOf(entries), scan.Parents(entries)
	return scan.Expand(t.Dir, added, func(e scan.Entry) bool {
		return !isEntry[e.Path] && !t.IsCache(e.Path) && (leadsToEntry[e.Path] || t.LeadsToCache(e.Path))
	})
}

// DropUnclaimed removes the reused directories that are no longer declared as caches.
func (t *Tree) DropUnclaimed() error {
	unclaimed := slices.DeleteFunc(slices.Clone(t.kept), t.IsCache)
	return t.Drop(unclaimed)
}

// Drop removes those of the given caches that came with a reused tree.
func (t *Tree) Drop(caches []string) error {
	var errs []error
	for _, cache := range caches {
		if i := slices.Index(t.kept, cache); i >= 0 {
			t.kept = slices.Delete(t.kept, i, i+1)
			errs = append(errs, t.delete(cache))
		}
		errs = append(errs, t.forgetCopy(cache))
	}
	return errors.Join(errs...)
}

// stateOfCopy is the directory that records a copy of the user's dependencies and its original as they were last
// synced, so that a later run copies only what has changed on either side.
func (t *Tree) stateOfCopy(dir string) string { return t.stateFile("provided", dir) }

// isKeptCopy reports whether a path is a copy that stays when the tree is cached.
func (t *Tree) isKeptCopy(path string) bool {
	return t.IsCache(path) && disk.Exists(t.stateOfCopy(path))
}

func (t *Tree) keptCopiesAmong(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !t.isKeptCopy(path) })
}

func (t *Tree) forgetCopy(dir string) error { return t.slot.area.Remove(t.stateOfCopy(dir)) }

// DropCopies removes those of the given caches that are copies of the user's.
func (t *Tree) DropCopies(caches []string) error {
	return t.Drop(t.keptCopiesAmong(caches))
}

// Discard removes what a setup command has left of these caches.
func (t *Tree) Discard(caches []string) error {
	if t.Lost {
		return nil
	}
	area, err := t.ToolDir()
	for _, cache := range caches {
		if err == nil && !disk.IsBehindSymlink(t.Dir, cache) && t.manifest.Find(cache) == nil {
			err = area.DiscardOutside(filepath.Join(t.Dir, cache))
		}
	}
	return err
}

// Provide makes these caches copies of the user's directories, in which nothing leads back
// into the checkout.
func (t *Tree) Provide(ctx context.Context, checkout string, dirs []string) error {
	for _, dir := range dirs {
		isDir := disk.IsDir(disk.Resolve(filepath.Join(checkout, dir)))
		if disk.IsBehindSymlink(t.Dir, dir) || !isDir || t.manifest.Find(dir) != nil {
			if err := errors.Join(t.Drop([]string{dir}), t.Copy(ctx, checkout, []string{dir})); err != nil {
				return err
			}
			continue
		}
		t.Copied = append(t.Copied, dir)
		if err := t.provide(ctx, checkout, dir); err != nil {
			return fmt.Errorf("cannot copy %s into the worktree: %w", dir, err)
		}
	}
	return nil
}

func (t *Tree) provide(ctx context.Context, checkout, dir string) error {
	if !slices.Contains(t.kept, dir) || !t.isKeptCopy(dir) {
		_ = os.Remove(t.sealPath(dir)) // that of an install, if there was one
		if err := t.forgetCopy(dir); err != nil {
			return err
		}
	}
	source := mirror.Source{Root: checkout, Entries: []string{dir}, FollowLinks: true}
	return mirror.Copy(ctx, source, t.Dir, t.stateOfCopy(dir), t.slot.area)
}
