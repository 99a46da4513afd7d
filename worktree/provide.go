package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
	"devtask/internal/scan"
	"devtask/worktree/mirror"
)

// A copy of the user's dependencies stays with the tree. Two manifests in the state folder
// say how the original and the copy were when they last agreed, so that a later run copies
// only what has changed on either side. The copy's is written last, and removed first.

func (t *Tree) manifestsOf(folder string) (original, copied string) {
	stem := filepath.Join(t.State, fmt.Sprintf("provided-%x", sha256.Sum256([]byte(folder))))
	return stem + ".original", stem + ".copy"
}

// isLasting reports whether a path is a copy that stays when the tree is parked.
func (t *Tree) isLasting(path string) bool {
	_, copied := t.manifestsOf(path)
	return t.IsCache(path) && disk.Exists(copied)
}

func (t *Tree) lastingAmong(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !t.isLasting(path) })
}

func (t *Tree) forgetCopy(folder string) error {
	original, copied := t.manifestsOf(folder)
	for _, file := range []string{copied, original} {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// DropCopies removes those of these caches that are copies of the user's.
func (t *Tree) DropCopies(caches []string) error {
	return t.Drop(t.lastingAmong(caches))
}

// Discard removes what a setup command has left of these caches.
func (t *Tree) Discard(caches []string) error {
	if t.Lost {
		return nil
	}
	area, err := t.Own()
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
	originalFile, copyFile := t.manifestsOf(folder)
	originalWas, originalErr := scan.Load(originalFile)
	copyWas, copyErr := scan.Load(copyFile)
	if originalErr != nil || copyErr != nil || !slices.Contains(t.kept, folder) {
		originalWas, copyWas = nil, nil
		_ = os.Remove(t.sealPath(folder)) // that of an install, if there was one
		if err := errors.Join(t.forgetCopy(folder), t.delete(folder)); err != nil {
			return err
		}
	}
	original, changed, err := t.copyInstalled(ctx, checkout, folder, originalWas, copyWas)
	if err != nil || !changed {
		return err
	}
	copied, err := scan.Take(filepath.Join(t.Dir, folder))
	if err != nil {
		return err
	}
	if err = original.Save(originalFile); err != nil {
		return err
	}
	return copied.Save(copyFile)
}

// copyInstalled brings a copy up to date. Without manifests its path must be free.
func (t *Tree) copyInstalled(
	ctx context.Context, checkout, folder string, originalWas, copyWas *scan.Node,
) (original *scan.Node, changed bool, err error) {
	u := update{
		tree: t, checkout: checkout, folder: folder, from: disk.Resolve(filepath.Join(checkout, folder)),
	}
	var copied *scan.Node
	var looks errgroup.Group
	looks.Go(func() (err error) {
		original, err = scan.Take(u.from)
		return err
	})
	if copyWas != nil {
		looks.Go(func() (err error) {
			copied, err = scan.Take(filepath.Join(t.Dir, folder))
			if err != nil { // a task has locked a folder in it
				copied = nil
				return t.delete(folder)
			}
			return nil
		})
	}
	if err = looks.Wait(); err != nil {
		return nil, false, err
	}
	u.compare(".", versions{original, originalWas}, versions{copied, copyWas})
	if len(u.remove)+len(u.folders)+len(u.files) == 0 {
		return original, false, nil
	}
	// From here on, a write to an original shows in its identity.
	_, err = scan.Now(t.State)
	if err = errors.Join(err, t.forgetCopy(folder)); err != nil {
		return nil, false, err
	}
	return original, true, u.apply(ctx)
}

// versions are an entry as it is and as it was. Either is nil where there is none.
type versions struct{ now, was *scan.Node }

func (v versions) same() bool { return v.now != nil && v.was != nil && v.now.Stat == v.was.Stat }

func (v versions) child(name string) versions { return versions{v.now.Find(name), v.was.Find(name)} }

// update is what makes a copy agree with its original. Its paths start at their top.
type update struct {
	tree                   *Tree
	checkout, folder, from string
	remove, folders, files []string
}

func (u *update) compare(rel string, original, copied versions) {
	if original.same() && copied.same() && !original.now.IsDir() {
		return
	}
	keptMode := copied.now != nil && copied.was != nil && copied.now.Mode == copied.was.Mode
	staysFolder := keptMode && copied.now.IsDir() && original.now.IsDir()
	if !staysFolder && copied.now != nil {
		u.remove = append(u.remove, rel)
		copied = versions{}
	}
	if !original.now.IsDir() {
		if original.now.Storable() {
			u.files = append(u.files, rel)
		}
		return
	}
	if staysFolder {
		for i := range copied.now.Children {
			if name := copied.now.Children[i].Name; original.now.Find(name) == nil {
				u.remove = append(u.remove, rel+"/"+name)
			}
		}
	} else {
		u.folders = append(u.folders, rel)
	}
	for i := range original.now.Children {
		name := original.now.Children[i].Name
		u.compare(rel+"/"+name, original.child(name), copied.child(name))
	}
}

func (u *update) apply(ctx context.Context) error {
	t := u.tree
	for _, rel := range u.remove {
		if err := t.delete(path.Join(u.folder, rel)); err != nil {
			return err
		}
	}
	for _, rel := range u.folders {
		if err := os.MkdirAll(filepath.Join(t.Dir, u.folder, rel), 0o777); err != nil {
			return err
		}
	}
	// The user's folder may be a link, and its files may know it by either name.
	swap := pathswap.New(u.checkout, t.Dir)
	if !disk.Within(u.checkout, u.from) {
		swap = swap.And(u.from, filepath.Join(t.Dir, u.folder))
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.NumCPU())
	const batch = 128 // neighbours go together, since a folder takes one new file at a time
	for files := range slices.Chunk(u.files, batch) {
		group.Go(func() error {
			for _, rel := range files {
				if err := cmp.Or(context.Cause(groupCtx), u.copy(rel, swap)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (u *update) copy(rel string, swap pathswap.Swap) error {
	from, to := filepath.Join(u.from, rel), filepath.Join(u.tree.Dir, u.folder, rel)
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(u.tree.relink(u.checkout, filepath.Join(u.checkout, u.folder, rel), target), to)
	}
	return mirror.CopyFile(from, to, swap)
}
