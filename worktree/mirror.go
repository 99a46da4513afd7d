package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/mirror"
)

// Mirror is the ignored part of the tree, and nil if the tree is a clean one.
func (t *Tree) Mirror() *mirror.Mirror { return t.mirror }

// Built notes the ignored paths that the task made, which a mirror keeps, and the files
// of its result.
func (t *Tree) Built(ignored, changed []string) {
	if t.mirror != nil {
		t.mirror.Add(ignored)
		t.changedRules = slices.ContainsFunc(changed, isIgnoreFile)
	}
}

func isIgnoreFile(file string) bool { return path.Base(file) == ".gitignore" }

// lookAtCheckout lists the user's ignored files while the tracked ones are checked out.
// Source is nil for a clean tree.
func lookAtCheckout(source *mirror.Source) <-chan mirror.Look {
	look := make(chan mirror.Look, 1)
	if source != nil {
		go func() { look <- source.Look() }()
	}
	return look
}

// lenient is cancelled a little after ctx. That is time enough to bring a parked mirror
// up to date, which would otherwise have to be copied anew.
func lenient(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = time.Second
	late, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { cancel(context.Cause(ctx)) }) })
	return late, func() { stop(); cancel(nil) }
}

// fillMirror makes a checkout of the snapshot a mirror. It leaves to later what the task's
// index need not wait for.
func (t *Tree) fillMirror(ctx context.Context, look mirror.Look, later *errgroup.Group) error {
	t.alias = cmp.Or(look.Alias, t.alias)
	look.Alias = t.alias
	if t.Adopted {
		look.Applied = mirror.AppliedSince(look.Notes, look.Root, t.lastBegan)
	}
	warnings, err := t.mirror.Sync(ctx, look, t.manifest, t.slot.area)
	t.Warnings = append(t.Warnings, warnings...)
	if err != nil {
		return err
	}
	t.Mirrored = slices.DeleteFunc(slices.Clone(t.mirror.Entries()), func(entry string) bool {
		return t.manifest.Find(entry) != nil
	})
	changed, err := t.matchCheckout(ctx)
	switch {
	case err != nil:
		return err
	case !t.areUnstaged(changed):
		return t.record(ctx)
	case len(changed) > 0:
		later.Go(func() error { return t.record(ctx) })
	case t.manifestUnsaved:
		later.Go(func() error { return t.manifest.Save(t.Manifest()) })
	}
	return nil
}

// areUnstaged reports whether the task's index gets an entry of the user's for each of
// these files, in place of ours.
func (t *Tree) areUnstaged(paths []string) bool {
	unstaged := scan.Set{}
	for _, entry := range t.spec.Work.Unstage {
		unstaged[entry.Path] = true
	}
	return !slices.ContainsFunc(paths, func(path string) bool {
		node := t.manifest.Find(path)
		return !unstaged[path] && (node == nil || !node.IsDir())
	})
}

// forgetLost tells an adopted mirror which of the entries that were present are gone, to
// make way for the paths that were written. NewRules says that other paths may be ignored now.
func (t *Tree) forgetLost(ctx context.Context, view git.Repo, present []string, newRules bool) (err error) {
	if t.mirror == nil {
		return nil
	}
	if newRules {
		err = t.dropUnignored(ctx, view)
	}
	kept, wasPresent := scan.SetOf(t.kept), scan.SetOf(present)
	t.mirror.Forget(slices.DeleteFunc(slices.Clone(t.mirror.Entries()), func(entry string) bool {
		// What a task deleted of the user's stays deleted.
		return kept[entry] || !wasPresent[entry] && t.mirror.CameFromCheckout(entry)
	}))
	return err
}

// dropUnignored deletes what the runs built and the ignore rules no longer cover. A task's
// next version of it belongs in a result.
func (t *Tree) dropUnignored(ctx context.Context, view git.Repo) error {
	built := slices.DeleteFunc(slices.Clone(t.kept), func(entry string) bool {
		full := filepath.Join(t.Dir, entry)
		return t.mirror.CameFromCheckout(entry) || t.IsCache(entry) || t.IsProduct(entry) ||
			disk.Exists(filepath.Join(full, ".gitignore")) || mirror.IsBuildFolder(full)
	})
	ignored, err := view.Ignored(ctx, built)
	dropped := scan.Set{}
	for _, entry := range built {
		if !ignored[entry] {
			dropped[entry] = true
			err = errors.Join(err, t.delete(entry))
		}
	}
	t.kept = slices.DeleteFunc(t.kept, func(entry string) bool { return dropped[entry] })
	return err
}

// copyIndex gives the task the user's index, and the merge that they are in.
func (t *Tree) copyIndex(ctx context.Context) error {
	work, index := t.spec.Work, filepath.Join(t.Admin, "index")
	view := t.spec.Repo.OnTree(t.Dir, index)
	if work.Index == nil {
		return view.SetEntries(ctx, work.Unstage)
	}
	if err := os.WriteFile(index, work.Index, 0o666); err != nil {
		return err
	}
	view.GitDir = t.spec.Repo.GitDir // the other half of a split index is there
	return view.Refresh(ctx)
}

// copyMerge lets the task see that the user is in the middle of a merge.
func (t *Tree) copyMerge() error {
	for _, name := range []string{"MERGE_HEAD", "MERGE_MSG"} {
		if from := filepath.Join(t.spec.Repo.GitDir, name); scan.Lstat(from).IsRegular() {
			if err := disk.CopyFile(from, filepath.Join(t.Admin, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
