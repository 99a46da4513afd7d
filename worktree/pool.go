package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
)

// In a parked state folder.
const (
	parkedTree  = "tree"
	parkedLabel = "label.json"
)

// label says what a parked tree was checked out from, and under which rules.
type label struct {
	Run   string     `json:"run"`
	Base  git.Commit `json:"base"`
	Rules string     `json:"rules"`
	Jail  bool       `json:"untrusted"`
	Index scan.Stat  `json:"index"`
}

var errDoubtful = errors.New("the parked tree may differ from a fresh one")

// CheckoutRules digests all that decides the bytes of a checkout, but the commit.
func (s Spec) CheckoutRules() string { return s.rules("") }

func (s Spec) rules(more string) string {
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, s.Config.CheckoutRules()+s.Repo.Client().CheckoutVariables()+more)
	for _, file := range []string{filepath.Join(s.Repo.Common, "info", "attributes"), s.GlobalAttributes} {
		digest, _ := disk.Digest(file)
		_, _ = fmt.Fprintln(sum, digest)
	}
	if digest, err := disk.Digest("/etc/gitattributes"); err == nil {
		_, _ = fmt.Fprintln(sum, digest)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// rules adds what decides the files' modes and their owner.
func (t *Tree) rules() string {
	probe := t.slot.path(".umask")
	_ = os.Mkdir(probe, 0o777)
	mode := scan.Lstat(probe).Mode
	_ = os.Remove(probe)
	return t.spec.rules(fmt.Sprintf(" %d %d", mode, os.Getuid()))
}

// Park unregisters the worktree and keeps its files for the next run, if the
// pool has room. Changes is what the save found.
func (t *Tree) Park(changes scan.Changes) error {
	if t.Held() {
		return disk.ErrUnsaved
	}
	if t.slot.number < t.spec.PoolSize && !t.Lost && disk.IsDir(t.Dir) && t.unregister() == nil {
		_ = t.park(changes) // what is not parked is removed
	}
	return t.Remove()
}

func (t *Tree) park(changes scan.Changes) error {
	if _, err := t.clean(changes); err != nil {
		return err
	}
	if err := t.dropStaleStamps(changes); err != nil {
		return err
	}
	for _, secret := range slices.Concat(t.Copied, slices.Collect(maps.Keys(t.SubmodulePaths())), []string{".git"}) {
		if err := t.delete(secret); err != nil {
			return err
		}
	}
	data, err := json.Marshal(label{Run: t.spec.Lease.Run, Base: t.Base, Rules: t.rules(), Jail: t.Jail, Index: scan.Lstat(t.Index())})
	if err != nil {
		return err
	}
	for i := range t.Submodules {
		err = errors.Join(err, t.slot.area.Remove(t.Submodules[i].State))
	}
	if err = errors.Join(err, os.WriteFile(filepath.Join(t.State, parkedLabel), data, 0o600)); err != nil {
		return err
	}
	if err = disk.Rename(t.Dir, filepath.Join(t.State, parkedTree)); err != nil {
		return err
	}
	return disk.Rename(t.State, t.slot.path(parkedName))
}

// delete removes a path of the tree, unless a symlink leads it elsewhere.
func (t *Tree) delete(rel string) error {
	if _, found := disk.SymlinkOnWay(t.Dir, path.Dir(rel)); found {
		return nil
	}
	return t.slot.area.Remove(filepath.Join(t.Dir, rel))
}

// clean deletes all that differs from the manifest but the caches, and returns
// where those are.
func (t *Tree) clean(changes scan.Changes) (kept []string, err error) {
	added, err := scan.Expand(t.Dir, changes.Added, func(e scan.Entry) bool { return !t.IsCache(e.Path) && t.LeadsToCache(e.Path) })
	if err != nil {
		return nil, err
	}
	for _, entry := range added {
		if t.IsCache(entry.Path) && entry.Now.Mode&unix.S_IFMT != unix.S_IFLNK {
			kept = append(kept, entry.Path)
		}
	}
	keep, onWay := scan.SetOf(kept), scan.Parents(kept)
	for _, entry := range slices.Concat(changes.Modified, changes.Added, added) {
		if !keep[entry.Path] && !onWay[entry.Path] {
			if err = t.delete(entry.Path); err != nil {
				return nil, err
			}
		}
	}
	for _, dir := range changes.Touched {
		if err = unix.Chmod(filepath.Join(t.Dir, dir.Path), dir.Was.Mode&0o7777); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// adopt turns the slot's parked tree into a checkout of the base. After an
// error, what it leaves is thrown away.
func (t *Tree) adopt(ctx context.Context) error {
	// From here on the tree is no longer parked, so a crash cannot hand it on.
	if err := disk.Rename(t.slot.path(parkedName), t.State); err != nil {
		return err
	}
	var was label
	data, err := os.ReadFile(filepath.Join(t.State, parkedLabel))
	if err != nil || json.Unmarshal(data, &was) != nil || was.Rules != t.rules() || was.Index != scan.Lstat(t.Index()) {
		return errDoubtful
	}
	if err = disk.Rename(filepath.Join(t.State, parkedTree), t.Dir); err != nil {
		return err
	}
	if !disk.IsDir(t.Dir) || disk.Exists(filepath.Join(t.Dir, ".git")) {
		return errDoubtful
	}

	var old *scan.Node
	var changes scan.Changes
	var moved []git.Change
	view := t.spec.Repo.OnTree(t.Dir, t.Index())
	var group errgroup.Group
	group.Go(func() (err error) {
		if old, err = scan.Load(t.Manifest()); err == nil {
			changes, err = scan.Compare(t.Dir, old, nil)
		}
		return err
	})
	if was.Base != t.Base {
		group.Go(func() (err error) { moved, err = view.DiffWithFolders(ctx, was.Base.Tree(), t.Base.Tree()); return err })
		group.Go(func() error { return view.ReadTree(ctx, t.Base.Tree()) })
		if t.spec.Config.IsPartialClone() {
			group.Go(func() error { return view.FetchMissing(ctx, was.Base.Tree(), t.Base.Tree()) })
		}
	}
	// A file that is written from here on must be newer than all that was built,
	// also where times are whole seconds.
	group.Go(func() error {
		label := filepath.Join(t.State, parkedLabel)
		_, clockErr := scan.After(label, scan.Moment(scan.Lstat(label).MTime))
		return clockErr
	})
	if err = group.Wait(); err != nil {
		return err
	}
	if slices.ContainsFunc(moved, func(c git.Change) bool {
		return path.Base(c.Path) == ".gitattributes" || c.Path == ".lfsconfig"
	}) {
		return errDoubtful
	}
	if was.Jail != t.Jail { // no cache crosses the jail's wall
		t.Caches = nil
		defer func() { t.Caches = t.spec.Caches }()
	}
	if err = t.restore(ctx, view, old, changes, moved); err == nil && was.Jail == t.Jail {
		t.CachesOf = was.Run
	}
	return err
}

// restore rewrites the files that the last task changed, or the new base moved.
func (t *Tree) restore(ctx context.Context, view git.Repo, old *scan.Node, changes scan.Changes, moved []git.Change) (err error) {
	if t.kept, err = t.clean(changes); err != nil {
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
	paths := slices.Sorted(maps.Keys(write))
	// A tracked file wins over a cache in its place.
	folders := scan.Parents(paths)
	t.kept = slices.DeleteFunc(t.kept, func(cache string) bool {
		if folders[cache] || write.Covers(cache) {
			err = cmp.Or(err, t.delete(cache))
		}
		return !disk.Exists(filepath.Join(t.Dir, cache))
	})
	if err = cmp.Or(err, view.CheckOutPaths(ctx, paths)); err != nil {
		return err
	}

	omit := scan.SetOf(t.kept)
	for dir := range scan.Parents(t.kept) {
		if !folders[dir] && old.Find(dir) == nil {
			omit[dir] = true
		}
	}
	stale := scan.Parents(slices.Concat(paths, git.ChangedPaths(moved), t.kept, scan.Paths(changes.Touched)))
	if t.manifest, err = scan.Retake(t.Dir, old, stale, omit); err != nil {
		return err
	}
	return t.manifest.Save(t.Manifest())
}

// filtered lists the files that a filter of the user's wrote. What it would write
// today cannot be told without running it.
func (t *Tree) filtered(ctx context.Context, view git.Repo) ([]string, error) {
	filters := t.spec.Config.SmudgeFilters()
	if len(filters) == 0 {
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
	added, err := scan.Expand(t.Dir, changes.Added, func(e scan.Entry) bool { return !t.IsCache(e.Path) && t.LeadsToCache(e.Path) })
	return slices.DeleteFunc(scan.Paths(added), func(path string) bool { return !t.IsCache(path) }), err
}
