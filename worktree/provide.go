package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/worktree/mirror"
)

// stateOfCopy is a folder that says how a copy of the user's dependencies and its original were when
// they last agreed, so that a later run copies only what has changed on either side.
func (t *Tree) stateOfCopy(folder string) string {
	return filepath.Join(t.State, fmt.Sprintf("provided-%x", sha256.Sum256([]byte(folder))))
}

// isKeptCopy reports whether a path is a copy that stays when the tree is parked.
func (t *Tree) isKeptCopy(path string) bool {
	return t.IsCache(path) && disk.Exists(t.stateOfCopy(path))
}

func (t *Tree) keptCopiesAmong(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !t.isKeptCopy(path) })
}

func (t *Tree) forgetCopy(folder string) error { return t.slot.area.Remove(t.stateOfCopy(folder)) }

// DropCopies removes those of these caches that are copies of the user's.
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
		_, isLedAway := disk.SymlinkOnWay(t.Dir, path.Dir(cache))
		if err == nil && !isLedAway && t.manifest.Find(cache) == nil {
			err = area.DiscardOutside(filepath.Join(t.Dir, cache))
		}
	}
	return err
}

// Provide makes these caches copies of the user's folders, in which nothing leads back
// into the checkout.
func (t *Tree) Provide(ctx context.Context, checkout string, folders []string) error {
	for _, folder := range folders {
		_, isLedAway := disk.SymlinkOnWay(t.Dir, path.Dir(folder))
		isFolder := disk.IsDir(disk.Resolve(filepath.Join(checkout, folder)))
		if isLedAway || !isFolder || t.manifest.Find(folder) != nil {
			if err := errors.Join(t.Drop([]string{folder}), t.Copy(ctx, checkout, []string{folder})); err != nil {
				return err
			}
			continue
		}
		t.Copied = append(t.Copied, folder)
		if err := t.provide(ctx, checkout, folder); err != nil {
			return fmt.Errorf("cannot copy %s into the worktree: %w", folder, err)
		}
	}
	return nil
}

func (t *Tree) provide(ctx context.Context, checkout, folder string) error {
	if !slices.Contains(t.kept, folder) || !t.isKeptCopy(folder) {
		_ = os.Remove(t.sealPath(folder)) // that of an install, if there was one
		if err := t.forgetCopy(folder); err != nil {
			return err
		}
	}
	source := mirror.Source{Root: checkout, Entries: []string{folder}, FollowLinks: true}
	return mirror.Copy(ctx, source, t.Dir, t.stateOfCopy(folder), t.slot.area)
}
