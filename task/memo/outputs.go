package memo

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/task/run/outputs"
	"devtask/worktree"
	"devtask/worktree/mirror"
)

// This file gives a hit the outputs of the pass that it repeats.

// outputsToRepeat lists the outputs that a hit takes from a pass, and reports whether all are still
// available. With memo.sources it takes only those that the task's globs name, since the others may depend
// on other files.
func outputsToRepeat(earlier record.Run, bySources, isApplied bool) (list apply.Outputs, isWhole bool) {
	list, err := apply.LoadOutputs(earlier.Dir)
	if err != nil {
		return list, earlier.Outputs == nil
	}
	isBuilt := func(file apply.Output) bool { return file.Kind == mirror.Built }
	if isApplied && (!bySources || list.Unnamed) && slices.ContainsFunc(list.Files, isBuilt) {
		return list, false
	}
	list.Files = slices.DeleteFunc(list.Files, func(file apply.Output) bool {
		return bySources && (list.Unnamed || file.KeptOnly) || file.Kind > mirror.Installed && !bySources ||
			file.Kind == mirror.Metadata
	})
	return list, !slices.ContainsFunc(list.Files, func(file apply.Output) bool {
		_, found := list.Source(earlier.Dir, file)
		return !found && (file.NeedsCopy() || bySources && file.Now.Storable())
	})
}

// copyOutputs copies the earlier pass's outputs to a run that has no mirror. When applied, they replace the
// checkout's current files.
func copyOutputs(ctx context.Context, h Hit, run record.Run) (*record.Outputs, error) {
	list, into := h.list, apply.CopiesIn(run.Dir)
	list.Files = nil
	for _, file := range h.list.Files {
		from, found := h.list.Source(h.earlier.Dir, file)
		if !found {
			continue
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		to := filepath.Join(into, file.Path)
		err := os.MkdirAll(filepath.Dir(to), 0o777)
		// Nothing ever writes to a copy, so two runs can share it.
		if !file.Now.IsRegular() || os.Link(from, to) != nil {
			err = mirror.CopyTree(ctx, from, to)
		}
		if err != nil {
			return nil, err
		}
		list.Files = append(list.Files, apply.Output{
			Path: file.Path, Now: file.Now, Order: run.StartedAt.UnixNano(), KeptOnly: file.KeptOnly,
		})
	}
	if len(list.Files) == 0 {
		return nil, nil //nolint:nilnil // most passes have none
	}
	checkout := checkoutOf(run.Call)
	outputs.MarkSame(list.Files, into, list.Tree, checkout)
	return outputs.Describe(apply.Outputs{Tree: into, Files: list.Files}, checkout), list.Store(run.Dir)
}

// checkoutOf returns the root of the checkout that a call's outputs are applied to.
func checkoutOf(call record.Call) string {
	if call.Repo != "" {
		return call.Repo
	}
	up, _ := filepath.Rel(call.Folder, ".")
	return filepath.Join(call.Project, up)
}

// fitsMirror reports whether writing a hit's outputs leaves a mirror as the task would. It does not if the
// task's globs match a file that the pass knew nothing of, which the task might delete or keep.
func (m *Memo) fitsMirror(ctx context.Context, h Hit, tree *worktree.Tree) bool {
	known, entries := scan.Set{}, scan.SetOf(tree.Mirror().Entries())
	for _, file := range h.list.Files {
		known[file.Path] = true
		if file.Now.Storable() && isInTheWay(tree.Dir, file.Path) {
			return false
		}
	}
	if !h.bySources {
		return true
	}
	present, err := outputs.Matching(ctx, tree.Dir, m.Rooted(m.Plan.Outputs.Globs))
	return err == nil && !slices.ContainsFunc(present, func(e scan.Entry) bool {
		return entries.Covers(e.Path) && !known[e.Path]
	})
}

// isInTheWay reports whether rel is a directory, or one of its parents is not.
func isInTheWay(root, rel string) bool {
	for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
		if stat := scan.Lstat(filepath.Join(root, dir)); stat.Mode != 0 && !stat.IsDir() {
			return true
		}
	}
	return scan.Lstat(filepath.Join(root, rel)).IsDir()
}

// writeOutputs repeats in a mirror the writes and deletions of the pass, in the same order.
func (h Hit) writeOutputs(ctx context.Context, tree *worktree.Tree) error {
	files := slices.Clone(h.list.Files)
	slices.Reverse(files) // a directory is deleted after its contents
	slices.SortStableFunc(files, func(a, b apply.Output) int { return cmp.Compare(a.Now.MTime, b.Now.MTime) })
	relocation := mirror.FromWorktree(h.list.Tree, tree.Dir)
	for _, file := range files {
		to := filepath.Join(tree.Dir, file.Path)
		from, found := h.list.Source(h.earlier.Dir, file)
		_, isLedAway := disk.SymlinkOnWay(tree.Dir, path.Dir(file.Path))
		var err error
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case isLedAway:
		case file.IsDeleted():
			_ = os.Remove(to) // it may be gone already, or be a directory that is not empty
		case file.Now.IsDir():
			err = os.MkdirAll(to, 0o777)
		case found && !relocation.Same(from, to):
			_ = os.Remove(to) // if it stays, the copy fails
			err = errors.Join(
				os.MkdirAll(filepath.Dir(to), 0o777), relocation.CopyFileContext(ctx, from, to, to), disk.Touch(to))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
