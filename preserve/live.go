package preserve

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"
)

// maxLiveBytes bounds the files that one live capture copies into its scratch directory.
const maxLiveBytes = 512 << 20

// TooLargeError means that a running task has written too much for CaptureLive.
type TooLargeError struct{ Bytes int64 }

func (e TooLargeError) Error() string { return "the task has written " + text.Bytes(e.Bytes) }

// CaptureLive returns the tree that a save would keep now, while the task is still running, and the
// commit that it would build on. Submodules stay as the base has them.
//
// It writes only to index and to the object directory of repo. The caller points both at scratch
// space, and lets repo read the task's objects.
func CaptureLive(ctx context.Context, repo git.Repo, c *checkout.Checkout, index string) (git.Tree, git.Commit, error) {
	manifest, err := c.LoadManifest()
	if err != nil {
		return "", "", err
	}
	k := &capture{repo: onWorktree(repo, c, index), checkout: c, history: newHistory(c), readOnly: true}
	if !slices.Equal(c.GitStamp(), c.Stamp) {
		view := taskView(repo, c)
		head, _, _ := view.Resolve(ctx, string(c.OwnHead(c.OwnRefs())))
		k.readHead(ctx, view, c, head)
	}
	if err = k.classifyChanges(ctx, manifest); err != nil {
		return "", "", err
	}
	if size := k.newBytes(); size > maxLiveBytes {
		return "", "", TooLargeError{size}
	}
	splice, _, err := k.spliceChanges(ctx, k.links)
	if err != nil {
		return "", "", err
	}
	tree, err := splice.Store(ctx)
	return tree, k.head, err
}

// compare scans the worktree against its manifest.
func (k *capture) compare(ctx context.Context, manifest *scan.Node) (scan.Changes, error) {
	if !k.readOnly {
		return scan.Compare(k.checkout.Dir, manifest, k.submodulePaths())
	}
	changes, err := scan.Comparison{Opaque: k.submodulePaths(), ReadOnly: true}.Of(ctx, k.checkout.Dir, manifest)
	return changes, ignoreUnreadable(err)
}

// expand lists the contents of the directories for which enter is true.
func (k *capture) expand(ctx context.Context, entries []scan.Entry, enter func(scan.Entry) bool) ([]scan.Entry, error) {
	if !k.readOnly {
		return scan.Expand(k.checkout.Dir, entries, enter)
	}
	entries, err := scan.List(ctx, k.checkout.Dir, entries, enter)
	return entries, ignoreUnreadable(err)
}

// ignoreUnreadable drops the error for a directory that a running task has just deleted or locked.
func ignoreUnreadable(err error) error {
	if errors.As(err, new(*fs.PathError)) {
		return nil
	}
	return err
}
