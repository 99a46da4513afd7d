// Package preserve saves what a task did. It captures the worktree as a git tree (capture.go), and Save keeps
// that as a branch or a patch. Checkpoints and the live diff use the same capture. It trusts nothing that the
// task could change: not the worktree's .git, not its index, not a nested repository's config. Every save is
// checked before it is reported.
package preserve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
	"devtask/worktree/hot"
	"devtask/worktree/mirror"
)

// capture is a checkout's state as git objects.
type capture struct {
	repo     git.Repo
	checkout *checkout.Checkout
	// relocation replaces the worktree's path with the user's checkout's in the files to store.
	relocation mirror.Relocation
	// saves are those that were copied into a hot run. If nil, classifyChanges loads them.
	saves *hot.Saves
	// readOnly is set while the task still runs. Otherwise a capture may chmod a file that it cannot read, or
	// remove a FIFO that git would block on.
	readOnly bool

	// tree is empty when no file differs from the base.
	tree git.Tree
	diff []git.Change
	history
	classified
	// unstorable are paths that git refuses, such as a nested .git.
	unstorable []string
	// unresolved is described at Work.
	unresolved []string
	submodules []*submodule
}

var errStillChanging = errors.New("files kept changing while they were being saved")

// newCapture captures a checkout. The journal, which may be nil, serves the second scan alone: it misses a
// write through a hard link. Saves is nil, except for a submodule.
func newCapture(
	ctx context.Context, repo git.Repo, c *checkout.Checkout, back mirror.Relocation, journal scan.Journal,
	saves *hot.Saves,
) (*capture, error) {
	past, err := readHistory(ctx, repo, c)
	if err != nil {
		return nil, err
	}
	if !disk.IsDir(c.Dir) {
		return &capture{repo: repo, checkout: c, history: past, classified: classified{vanished: true}}, nil
	}
	index := filepath.Join(c.State, "scratch")
	_ = os.MkdirAll(c.State, 0o777)
	_ = os.Remove(index + ".lock") // left by a killed owner
	defer os.Remove(index)         //nolint:errcheck // it is deleted with the slot
	k := &capture{repo: repo.OnTree(c.Dir, index), checkout: c, relocation: back, history: past, saves: saves}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	manifest, err := k.loadManifest(ctx)
	if err != nil {
		return nil, err
	}
	k.repo = onWorktree(repo, c, index) // loadManifest may have just written the manifest
	if err = k.classifyChanges(ctx, manifest); err != nil {
		return nil, err
	}
	gitlinks, err := k.captureSubmodules(ctx)
	if err != nil || len(k.store)+len(k.remove)+len(gitlinks) == 0 {
		return k, err
	}
	splice, first, err := k.spliceChanges(ctx, gitlinks)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.Go(func() error { return k.checkUnchanged(ctx, manifest, journal) })
	err = k.writeTree(ctx, splice, first)
	return k, cmp.Or(err, group.Wait())
}

// onWorktree is the user's repository with the task's files and a scratch index.
func onWorktree(repo git.Repo, c *checkout.Checkout, index string) git.Repo {
	repo = repo.OnTree(c.Dir, index)
	// core.fileMode describes the checkout's file system, and this may be another.
	if scan.Lstat(c.Manifest()).Mode&0o111 == 0 {
		return repo.With("core.fileMode=true")
	}
	return repo
}

// loadManifest loads the manifest. If a power cut destroyed it, it makes one by which every file counts as changed.
func (k *capture) loadManifest(ctx context.Context) (*scan.Node, error) {
	manifest, err := k.checkout.LoadManifest()
	if err == nil {
		return manifest, nil
	}
	entries, err := k.repo.ListTree(ctx, k.checkout.Base.Tree())
	manifest = &scan.Node{}
	for _, entry := range entries {
		manifest.Insert(entry.Path, entry.Mode == git.ModeGitlink)
	}
	if err != nil {
		return nil, err
	}
	return manifest, manifest.Save(k.checkout.Manifest())
}

// spliceChanges applies the changes, and only those, to the base's tree. First is what that has at their paths.
func (k *capture) spliceChanges(
	ctx context.Context, entries []git.IndexEntry,
) (splice *git.Splice, first []git.IndexEntry, err error) {
	for _, path := range k.remove {
		entries = append(entries, git.Removal(path, k.checkout.Base))
	}
	paths := append(git.EntryPaths(entries), scan.Paths(k.store)...)
	if splice, err = k.repo.Splice(ctx, k.checkout.Base.Tree(), paths); err != nil {
		return nil, nil, err
	}
	first = splice.Entries(paths)
	// An executable bit that git takes no note of in the checkout is no change of the task's.
	var keptMode, others []string
	for _, e := range k.store {
		if k.checkout.IgnoresModes && e.Was.Mode == e.Now.Mode {
			keptMode = append(keptMode, e.Path)
		} else {
			others = append(others, e.Path)
		}
	}
	return splice, first, errors.Join(
		splice.Set(entries), splice.Add(ctx, k.repo, others),
		splice.Add(ctx, k.repo.With("core.fileMode=false"), keptMode),
	)
}

// writeTree writes the tree, and checks it against what the scan found.
func (k *capture) writeTree(ctx context.Context, splice *git.Splice, first []git.IndexEntry) error {
	tree, err := splice.Store(ctx)
	if err != nil {
		return err
	}
	changes, err := splice.Diff(ctx, first)
	if err != nil {
		return err
	}
	k.diff = changes
	if len(changes) > 0 {
		k.tree = tree
	}
	differs := scan.SetOf(git.ChangedPaths(changes))
	for _, path := range k.remove {
		if !differs[path] {
			return fmt.Errorf("the deletion of %s is missing from the saved tree", path)
		}
	}
	for _, entry := range k.store {
		// Git skips a name that it forbids, with exit status 0.
		if isNew(entry) && !differs[entry.Path] {
			k.unstorable = append(k.unstorable, entry.Path)
		}
	}
	return nil
}

func isNew(e scan.Entry) bool { return e.Was == scan.Stat{} }

// checkUnchanged fails if anything was written since the scan.
func (k *capture) checkUnchanged(ctx context.Context, manifest *scan.Node, journal scan.Journal) error {
	again, err := scan.Comparison{Opaque: k.submodulePaths(), Journal: journal}.Of(ctx, k.checkout.Dir, manifest)
	if err != nil {
		return err
	}
	// A journal may report less than the first scan did, so only what it adds counts.
	if hasMore(again.Modified, k.changes.Modified) || hasMore(again.Added, k.changes.Added) ||
		hasMore(again.Deleted, k.changes.Deleted) {
		return errStillChanging
	}
	for _, entry := range k.store {
		if scan.Lstat(filepath.Join(k.checkout.Dir, entry.Path)) != entry.Now {
			return errStillChanging
		}
	}
	return nil
}

func hasMore(now, before []scan.Entry) bool {
	known := scan.SetOf(scan.Paths(before))
	return slices.ContainsFunc(now, func(e scan.Entry) bool { return !known[e.Path] })
}

// changed reports whether there is anything for a commit to hold.
func (k *capture) changed() bool { return k.tree != "" || k.head != k.checkout.Base }

func (k *capture) result() git.Tree {
	if k.tree == "" {
		return k.checkout.Base.Tree()
	}
	return k.tree
}

func (k *capture) work() Work {
	w := Work{Files: append(git.ChangedPaths(k.diff), k.unstorable...), Head: k.taskHead, Vanished: k.vanished}
	w.Unresolved = k.unresolved
	for _, change := range k.diff {
		if change.Old != git.ModeAbsent {
			w.Altered = append(w.Altered, change.Path)
		}
	}
	return w
}
