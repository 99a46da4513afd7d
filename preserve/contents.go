package preserve

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/mirror"
)

// largeResult is the size of new data above which a save warns.
const largeResult = 100 << 20

// capture captures the worktree, and copies to the run's directory what a commit cannot hold.
func (s *saver) capture(ctx context.Context, repo git.Repo) (*capture, Label, error) {
	var back mirror.Relocation
	if s.Checkout.Origin != "" {
		back = mirror.FromWorktree(s.Checkout.Dir, s.Checkout.Origin)
	}
	k, err := newCapture(ctx, repo, s.Checkout, back, s.Journal, nil)
	if err != nil {
		return nil, Label{}, err
	}
	if k.vanished {
		s.warn("The whole worktree was deleted, so no files are left to save.")
		if k.head != s.Checkout.Base {
			k.tree, err = repo.TreeOf(ctx, k.head)
			if err != nil {
				return nil, Label{}, err
			}
			k.diff, _ = repo.Diff(ctx, s.Checkout.Base.Tree(), k.tree)
		}
	}
	s.moveCommitsOntoBase(ctx, k)
	if err = s.describe(ctx, k); err != nil {
		return nil, Label{}, err
	}
	s.warnAbout(k)
	s.noteSaves(k)
	rescueErr := s.copyUnstorable(ctx, slices.Concat(k.nested, k.unstorable))
	submodulesErr := s.saveSubmodules(ctx, k, "")
	if err = errors.Join(rescueErr, submodulesErr, s.keepAbove(ctx)); err != nil {
		return nil, Label{}, err
	}
	return k, s.Judge(k.work()), nil
}

// describe copies into the result what a capture found.
func (s *saver) describe(ctx context.Context, k *capture) error {
	s.saved.Files = git.ChangedPaths(k.diff)
	whole, err := s.allChanges(ctx, k)
	if err != nil {
		return err
	}
	s.saved.Whole = git.ChangedPaths(whole)
	s.saved.Tree = k.tree
	s.saved.Built, s.saved.Caches = k.built, k.caches
	s.saved.Changes = k.changes
	s.saved.Visited = k.visited
	if k.head == s.Checkout.Base {
		s.saved.Digest = Digest(whole)
	}
	s.saved.NewData = scan.TotalSize(k.store)
	k.unresolved, err = k.repo.WithMarker(ctx, git.Commit(k.result()), s.Conflicts, MarkerLabel)
	return err
}

// allChanges lists the changes of the whole result. With Since, a capture that changed nothing gets the base's
// tree, so that it is saved like any other, unless it is a check.
func (s *saver) allChanges(ctx context.Context, k *capture) (_ []git.Change, err error) {
	if s.Since == "" || s.MayBeCheck && !k.changed() {
		return k.diff, nil
	}
	if k.tree == "" {
		if k.tree, err = k.repo.TreeOf(ctx, s.Checkout.Base); err != nil {
			return nil, err
		}
	}
	return k.repo.Diff(ctx, s.Since.Tree(), k.tree)
}

// warnAbout reports a very large result, and the files that it cannot hold.
func (s *saver) warnAbout(k *capture) {
	if s.saved.NewData > largeResult {
		s.warn("The result holds %s of new data, which .git keeps for as long as the run or its branch. "+
			"If that is build output, add it to .gitignore.", text.Bytes(s.saved.NewData))
	}
	if len(k.special) > 0 {
		s.warn("Git cannot store FIFOs, sockets or devices, so these are left out: %s.", text.List(k.special))
	}
}

// copyUnstorable copies paths that git refuses into the run's directory.
func (s *saver) copyUnstorable(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	dir := filepath.Join(s.Dir, RescuedName)
	for _, rel := range paths {
		from := filepath.Join(s.Checkout.Dir, rel)
		disk.MakeAccessible(from)
		if err := mirror.CopyTree(ctx, from, filepath.Join(dir, rel)); err != nil {
			return err
		}
	}
	s.saved.Extras = append(s.saved.Extras, dir)
	s.notice("A commit cannot hold %s. You will find a copy in %s.", text.List(paths), dir)
	return nil
}

func (s *saver) keepAbove(ctx context.Context) error {
	if len(s.Above) == 0 {
		return nil
	}
	dir := filepath.Join(s.Dir, AboveName)
	for _, rel := range s.Above {
		from := filepath.Join(s.Checkout.Dir, rel)
		disk.MakeAccessible(from)
		// ../a is kept as a, and ../../a as up/a.
		name := strings.ReplaceAll(strings.TrimPrefix(rel, "../"), "../", "up/")
		if err := mirror.CopyTree(ctx, from, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	s.saved.Extras = append(s.saved.Extras, dir)
	s.notice("The task wrote %s, above its worktree. An apply does not copy that. It is kept in %s",
		text.List(s.Above), dir)
	return nil
}
