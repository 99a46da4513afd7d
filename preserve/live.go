package preserve

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"
	"devtask/worktree/hot"
)

// maxLiveBytes bounds the files that one live capture copies into its scratch directory.
const maxLiveBytes = 512 << 20

// TooLargeError means that a running task has written too much for CaptureLive.
type TooLargeError struct{ Bytes int64 }

func (e TooLargeError) Error() string { return "the task has written " + text.Bytes(e.Bytes) }

// Live is the state of a worktree whose task is still running.
type Live struct {
	// Tree is what a save would keep now, except that submodules stay as the base has them. Tip is the commit
	// that the save would build on.
	Tree git.Tree
	Tip  git.Commit
	// ChangedSubmodule is the path of a submodule whose changes Tree lacks, if there is one.
	ChangedSubmodule string
}

// CaptureLive writes only to index and to the object directory of repo. The caller points both at scratch
// space, and lets repo read the task's objects.
func CaptureLive(ctx context.Context, repo git.Repo, c *checkout.Checkout, index string) (Live, error) {
	k, err := scanLive(ctx, repo, c, index, nil)
	if err != nil {
		return Live{}, err
	}
	if size := scan.TotalSize(k.store); size > maxLiveBytes {
		return Live{}, TooLargeError{size}
	}
	splice, _, err := k.spliceChanges(ctx, k.links)
	if err != nil {
		return Live{}, err
	}
	tree, err := splice.Store(ctx)
	return Live{Tree: tree, Tip: k.head, ChangedSubmodule: k.changedSubmodule(ctx, index+"-submodule")}, err
}

// scanLive finds the HEAD and the changed files of a checkout, and stores nothing.
func scanLive(
	ctx context.Context, repo git.Repo, c *checkout.Checkout, index string, saves *hot.Saves,
) (*capture, error) {
	manifest, err := c.LoadManifest()
	if err != nil {
		return nil, err
	}
	k := &capture{repo: onWorktree(repo, c, index), checkout: c, history: newHistory(c), readOnly: true, saves: saves}
	if !slices.Equal(c.GitStamp(), c.Stamp) {
		view, name := taskView(repo, c), "HEAD"
		if c.HasOwnGit {
			name = string(c.OwnHead(c.OwnRefs()))
		}
		head, _, _ := view.Resolve(ctx, name)
		k.readHead(ctx, view, c, head)
	}
	return k, k.classifyChanges(ctx, manifest)
}

// changedSubmodule returns the first submodule, at any depth, that has other files or another HEAD than it began
// with, or that cannot be read. The saves of a hot run count as changes, since no base has those in a submodule.
func (k *capture) changedSubmodule(ctx context.Context, index string) string {
	opaque := k.submodulePaths()
	for _, at := range k.checkout.Submodules {
		if !opaque[at.Path] || !disk.IsDir(at.Dir) {
			continue // the parent's scan has found what became of it
		}
		k.inheritPatterns(&at)
		inner, err := scanLive(ctx, k.repo.Elsewhere(at.Admin), &at.Checkout, index, &hot.Saves{})
		if err != nil || inner.taskHead != at.Start() || len(inner.store)+len(inner.remove) > 0 {
			return at.Path
		}
		if nested := inner.changedSubmodule(ctx, index); nested != "" {
			return at.Path + "/" + nested
		}
	}
	return ""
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
