package preserve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/git"
)

const (
	patchName = "worktree-changes.patch"
	// maxPatchInput keeps a patch, in which binary data grows by over a quarter,
	// below the 1 GiB that `git apply` refuses.
	maxPatchInput = 750 << 20
)

var errTooLarge = errors.New("the result is too large for a patch")

// patch writes the patch to the run's directory, or else to the spare one.
func (s *saver) patch(ctx context.Context, k *capture) error {
	var size int64
	for _, entry := range slices.Concat(k.store, k.changes.Deleted) {
		size += entry.Now.Size + entry.Was.Size
	}
	if size > maxPatchInput {
		return errTooLarge
	}
	err := s.writePatch(ctx, k, s.Dir)
	if err == nil || s.SpareDir == "" {
		return err
	}
	if spareErr := s.writePatch(ctx, k, s.SpareDir); spareErr == nil {
		s.warn("The run's folder did not take the patch (%v), so it is in %s.", err, s.SpareDir)
		return nil
	}
	return err
}

func (s *saver) writePatch(ctx context.Context, k *capture, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file := filepath.Join(dir, patchName)
	err := disk.WriteDurably(file, func(w io.Writer) error {
		return k.repo.WriteDiff(ctx, w, cmp.Or(s.Since, k.checkout.Base).Tree(), k.tree, git.Patch)
	})
	if err != nil {
		return err
	}
	if err = k.checkPatch(ctx, file, s.Since); err != nil {
		_ = os.Remove(file)
		return err
	}
	s.saved.Patch = file
	return nil
}

// checkPatch applies the file to the base, or to since if that is set, and expects the captured tree.
func (k *capture) checkPatch(ctx context.Context, file string, since git.Commit) (err error) {
	index := filepath.Join(k.checkout.State, "check")
	defer os.Remove(index) //nolint:errcheck // it is deleted with the slot
	_ = os.Remove(index + ".lock")
	from, changes := k.checkout.Base.Tree(), k.diff
	if since != "" {
		from = since.Tree()
		if changes, err = k.repo.Diff(ctx, from, k.tree); err != nil {
			return err
		}
	}
	view, paths := k.repo.OnTree(k.checkout.State, index), git.ChangedPaths(changes)
	splice, err := view.Splice(ctx, from, paths)
	if err != nil {
		return err
	}
	if err = splice.Fill(ctx, view, paths); err != nil {
		return err
	}
	if err = view.ApplyToIndex(ctx, file); err != nil {
		return err
	}
	if err = splice.Take(ctx, view, paths); err == nil && splice.Tree() != k.tree {
		err = fmt.Errorf("the patch %w", errOtherTree)
	}
	return err
}
