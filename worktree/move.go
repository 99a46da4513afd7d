package worktree

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// dropPathDependents deletes from a cached tree all that names the slot which it came from, such as the scripts of
// a virtual environment. The next run then finds those paths missing, and copies or makes them for its own path.
func dropPathDependents(ctx context.Context, area disk.Area, state, oldSlot string, spec Spec) error {
	isMirror, declared := spec.Mirror != nil, &checkout.Checkout{Caches: spec.Caches}
	tree := filepath.Join(state, cachedTreeName)
	manifest, err := scan.Load(manifestIn(state))
	if err != nil {
		return err
	}
	// The tracked files of a clean tree are as git wrote them.
	mayNameIt := func(rel string) bool { return isMirror || manifest.Find(rel) == nil }
	found, err := filesNaming(ctx, tree, oldSlot, mayNameIt)
	if err != nil {
		return err
	}
	units := scan.Set{}
	isBuildDir := map[string]bool{}
	for dir := range scan.Parents(found) {
		isBuildDir[dir] = isMirror && (declared.IsCache(dir) || mirror.IsBuildDir(filepath.Join(tree, dir)))
	}
	for _, unit := range found {
		// A mirror copies single files again. A build directory or a cache is only of use when it is whole.
		for dir := path.Dir(unit); dir != "."; dir = path.Dir(dir) {
			if manifest.Find(dir) == nil && (!isMirror || isBuildDir[dir]) {
				unit = dir
			}
		}
		units[unit] = true
	}
	for unit := range units {
		if err = area.Remove(filepath.Join(tree, unit)); err != nil {
			return err
		}
	}
	if !isMirror {
		return nil
	}
	return mirror.MarkDropped(state, slices.Collect(maps.Keys(units)))
}

// filesNaming lists those of a tree's chosen files and symlinks that contain the path of dir.
func filesNaming(ctx context.Context, tree, dir string, isChosen func(rel string) bool) (found []string, _ error) {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	walkErr := filepath.WalkDir(tree, func(file string, entry fs.DirEntry, err error) error {
		rel := strings.TrimPrefix(file, tree+"/")
		if err != nil || entry.IsDir() || !isChosen(rel) {
			return err
		}
		group.Go(func() (err error) {
			var isNamed bool
			if entry.Type().IsRegular() {
				isNamed, err = mirror.FileContains(ctx, file, dir+"/")
			} else if target, linkErr := os.Readlink(file); linkErr == nil {
				isNamed = strings.Contains(target, dir+"/")
			}
			if isNamed {
				mu.Lock()
				defer mu.Unlock()
				found = append(found, rel)
			}
			return err
		})
		return context.Cause(ctx)
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return found, walkErr
}
