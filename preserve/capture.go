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
	"time"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// capture is a checkout's state as git objects.
type capture struct {
	repo     git.Repo
	checkout *checkout.Checkout
	// relocation replaces the worktree's path with the user's checkout's in the files to store.
	relocation mirror.Relocation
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
	submodules []*submodule
}

var errStillChanging = errors.New("files kept changing while they were being saved")

func newCapture(ctx context.Context, repo git.Repo, c *checkout.Checkout, back mirror.Relocation) (*capture, error) {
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
	k := &capture{repo: repo.OnTree(c.Dir, index), checkout: c, relocation: back, history: past}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	manifest, err := k.loadManifest(ctx)
	if err != nil {
		return nil, err
	}
	k.repo = onWorktree(repo, c, index) // startingPoint may have just written the manifest
	if err = k.classifyChanges(ctx, manifest); err != nil {
		return nil, err
	}
	gitlinks, err := k.captureSubmodules(ctx)
	if err != nil || len(k.store)+len(k.remove)+len(gitlinks) == 0 {
		return k, err
	}
	if err = k.updateIndex(ctx, index, gitlinks); err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.Go(func() error { return k.checkUnchanged(manifest) })
	err = k.writeTree(ctx)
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

// loadManifest loads the manifest. If a power cut destroyed it or the first index, it rebuilds both so that
// every file counts as changed.
func (k *capture) loadManifest(ctx context.Context) (*scan.Node, error) {
	manifest, err := scan.Load(k.checkout.Manifest())
	if err == nil && scan.Lstat(k.checkout.Index()).Size > 0 {
		return manifest, nil
	}
	_ = os.Remove(k.checkout.Index())
	first := k.repo.OnIndex(k.checkout.Index())
	if err = first.ReadTree(ctx, k.checkout.Base.Tree()); err != nil {
		return nil, err
	}
	entries, err := first.Entries(ctx)
	manifest = &scan.Node{}
	for _, entry := range entries {
		manifest.Insert(entry.Path, entry.Mode == git.ModeGitlink)
	}
	if err != nil {
		return nil, err
	}
	return manifest, manifest.Save(k.checkout.Manifest())
}

// updateIndex applies the changes, and only those, to a copy of the first index.
func (k *capture) updateIndex(ctx context.Context, index string, entries []git.IndexEntry) error {
	if err := disk.CopyFile(k.checkout.Index(), index); err != nil {
		return err
	}
	for _, path := range k.remove {
		entries = append(entries, git.Removal(path, k.checkout.Base))
	}
	// Git compares whole seconds, so it would pass over these without reading them.
	suspects := scan.Set{}
	for _, e := range k.store {
		const second = int64(time.Second)
		sameSecond := e.Now.MTime/second == e.Was.MTime/second && e.Now.CTime/second == e.Was.CTime/second
		if e.Now.Size == e.Was.Size && sameSecond {
			suspects[e.Path] = true
		}
	}
	if len(suspects) > 0 {
		all, err := k.repo.Entries(ctx)
		if err != nil {
			return err
		}
		entries = append(entries, slices.DeleteFunc(all, func(e git.IndexEntry) bool { return !suspects[e.Path] })...)
	}
	if err := errors.Join(postdate(index), k.repo.SetEntries(ctx, entries)); err != nil {
		return err
	}
	// An executable bit that git takes no note of in the checkout is no change of the task's.
	var keptMode, others []string
	for _, e := range k.store {
		if k.checkout.IgnoresModes && e.Was.Mode == e.Now.Mode {
			keptMode = append(keptMode, e.Path)
		} else {
			others = append(others, e.Path)
		}
	}
	return errors.Join(
		postdate(index), k.repo.Add(ctx, others),
		postdate(index), k.repo.With("core.fileMode=false").Add(ctx, keptMode),
	)
}

// postdate keeps git from rereading every file that is as young as an index. The
// scan has already told which of them changed.
func postdate(index string) error {
	future := time.Now().Add(time.Hour)
	return os.Chtimes(index, future, future)
}

// writeTree writes the tree, and checks it against what the scan found.
func (k *capture) writeTree(ctx context.Context) error {
	tree, err := k.repo.WriteTree(ctx)
	if err != nil {
		return err
	}
	changes, err := k.repo.Diff(ctx, k.checkout.Base.Tree(), tree)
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
func (k *capture) checkUnchanged(manifest *scan.Node) error {
	again, err := scan.Compare(k.checkout.Dir, manifest, k.submodulePaths())
	if err != nil {
		return err
	}
	if !slices.Equal(scan.Paths(again.Modified), scan.Paths(k.changes.Modified)) ||
		!slices.Equal(scan.Paths(again.Added), scan.Paths(k.changes.Added)) ||
		len(again.Deleted) != len(k.changes.Deleted) {
		return errStillChanging
	}
	for _, entry := range k.store {
		if scan.Lstat(filepath.Join(k.checkout.Dir, entry.Path)) != entry.Now {
			return errStillChanging
		}
	}
	return nil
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
	for _, change := range k.diff {
		if change.Old != git.ModeAbsent {
			w.Altered = append(w.Altered, change.Path)
		}
	}
	return w
}
