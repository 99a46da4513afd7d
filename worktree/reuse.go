package worktree

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/mirror"
)

var errNotReusable = errors.New("the cached tree may differ from a fresh one")

// reuse turns the slot's cached tree into a checkout of the base. From is the reservation's scan of it, and may be
// nil. After an error, the caller deletes what is left.
func (t *Tree) reuse(ctx context.Context, from *cachedTree) error {
	// From here on the tree is out of the pool, so no run reuses it after a crash.
	if err := disk.Rename(t.slot.path(cachedName), t.State); err != nil {
		return err
	}
	if from == nil || !t.canReuse(from.label) {
		return errNotReusable
	}
	was := from.label
	labelFile := filepath.Join(t.State, labelName)
	cachedAt := scan.Lstat(labelFile).MTime
	t.builtUntil = max(was.Time, cachedAt)
	if err := disk.Rename(filepath.Join(t.State, cachedTreeName), t.Dir); err != nil {
		return err
	}

	var moved []git.Change
	view := t.spec.Repo.OnTree(t.Dir, t.Index())
	var group errgroup.Group
	if t.IsMirror {
		group.Go(func() (err error) { t.mirror, err = mirror.Open(t.Dir, t.State, t.IsCache); return err })
		group.Go(func() error { return t.moveIndex(ctx, cmp.Or(was.Staged, was.Base.Tree())) })
	}
	if was.Base != t.Base {
		move := view.MoveIndex
		if t.IsMirror {
			move = view.DiffWithDirs
		}
		group.Go(func() (err error) { moved, err = move(ctx, was.Base.Tree(), t.Base.Tree()); return err })
		if t.spec.Config.IsPartialClone() && len(t.sparseAbsent()) == 0 {
			group.Go(func() error { return view.FetchMissing(ctx, was.Base.Tree(), t.Base.Tree()) })
		}
	}
	// A file that is written from here on must be newer than all that was built,
	// also where times are whole seconds.
	group.Go(func() (err error) { _, err = scan.After(labelFile, scan.Moment(cachedAt)); return err })
	err := group.Wait()
	if err == nil && t.IsMirror {
		// A submodule is checked out again in any case, among its ignored files.
		moved = slices.DeleteFunc(moved, func(c git.Change) bool { return c.Old == git.ModeGitlink && c.New == c.Old })
		err = t.checkSparse(moved)
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(moved, func(c git.Change) bool {
		return path.Base(c.Path) == ".gitattributes" || c.Path == ".lfsconfig"
	}) {
		return errNotReusable
	}
	if was.Jail != t.Jail { // jailed and other runs share no cache
		t.Caches = nil
		defer func() { t.Caches = t.spec.Caches }()
	}
	err = t.restore(ctx, view, from, moved)
	if err == nil && was.Jail == t.Jail {
		t.CachesOf = was.Run
	}
	return err
}

// canReuse reports whether a cached tree may be reused for this run.
func (t *Tree) canReuse(was label) bool {
	switch {
	case t.spec.Fresh || was.Checkout != t.spec.mirrored():
		return false
	case was.Rules != t.rules() || was.Index != scan.Lstat(t.Index()):
		return false
	case t.spec.Work != nil && mirror.IsCoarse(t.State): // new times would need a second each
		return false
	case t.IsMirror:
		return was.Jail == t.Jail && was.Format == mirrorFormat
	default:
		return true
	}
}

// restore rewrites the files that the last task changed, or the new base moved.
func (t *Tree) restore(ctx context.Context, view git.Repo, from *cachedTree, moved []git.Change) (err error) {
	old, changes := from.manifest, from.changes
	t.kept, err = t.clean(changes)
	if err != nil {
		return err
	}
	write := scan.SetOf(scan.Paths(slices.Concat(changes.Modified, changes.Deleted)))
	for _, change := range moved {
		if change.Old != git.ModeAbsent && (change.Old != git.ModeTree || change.New != git.ModeTree) {
			delete(write, change.Path)
			err = cmp.Or(err, t.delete(change.Path))
		}
	}
	for _, change := range moved {
		if change.New != git.ModeAbsent && change.New != git.ModeTree {
			write[change.Path] = true
		}
	}
	filtered, filterErr := t.filtered(ctx, view)
	err = cmp.Or(err, filterErr)
	for _, file := range filtered {
		write[file] = true
		err = cmp.Or(err, t.delete(file))
	}
	for _, file := range t.sparseAbsent() {
		delete(write, file)
	}
	paths := slices.Sorted(maps.Keys(write))
	// A tracked file wins over a cache in its place.
	dirs := scan.Parents(paths)
	t.kept = slices.DeleteFunc(t.kept, func(cache string) bool {
		if dirs[cache] || write.Covers(cache) {
			err = cmp.Or(err, t.delete(cache))
		}
		return !disk.Exists(filepath.Join(t.Dir, cache))
	})
	if err == nil && t.IsMirror && len(paths) > 0 {
		t.rewritten = paths
		view, err = t.smallIndex(ctx, paths)
	}
	if err != nil {
		return err
	}
	if err = view.CheckOutPaths(ctx, paths); err != nil {
		return err
	}
	omit := scan.SetOf(t.kept)
	for dir := range scan.Parents(t.kept) {
		if !dirs[dir] && old.Find(dir) == nil {
			omit[dir] = true
		}
	}
	stale := scan.Parents(slices.Concat(paths, git.ChangedPaths(moved), t.kept, scan.Paths(changes.Touched)))
	if err = t.retakeManifest(ctx, old, stale, omit, slices.Concat(paths, git.ChangedPaths(moved))); err != nil {
		return err
	}
	// If no file was written, the saved manifest holds: a scan reads any directory that has changed.
	t.manifestUnsaved = len(paths)+len(moved) > 0
	if !t.manifestUnsaved || t.IsMirror { // a mirror's files are yet to get their times
		return nil
	}
	t.manifestUnsaved = false
	_ = os.Remove(t.Manifest()) // to replace a file makes ext4 start writing it out
	return t.manifest.Save(t.Manifest())
}

// retakeManifest refuses a tree in which another process has changed a file since the scan.
// The new manifest would pass that file off as the base's, in this run and all later ones.
func (t *Tree) retakeManifest(
	ctx context.Context, old *scan.Node, stale, omit scan.Set, rewritten []string,
) (err error) {
	t.manifest, err = scan.Retake(ctx, t.Dir, old, stale, omit)
	if err != nil {
		return err
	}
	ours := scan.SetOf(rewritten)
	if slices.ContainsFunc(t.manifest.FilesUnlike(old), func(file string) bool { return !ours[file] }) {
		return errNotReusable
	}
	return nil
}

// filtered lists the files that a smudge filter wrote. They are always written again, since the filter's output
// may have changed.
func (t *Tree) filtered(ctx context.Context, view git.Repo) ([]string, error) {
	filters := t.spec.Config.SmudgeFilters()
	if len(filters) == 0 || t.IsMirror { // a mirror takes them from the checkout
		return nil, nil
	}
	entries, err := view.Entries(ctx)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if entry.Mode != git.ModeGitlink {
			paths = append(paths, entry.Path)
		}
	}
	return view.WithFilter(ctx, paths, filters)
}
