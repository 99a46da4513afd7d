package preserve

import (
	"context"
	"path/filepath"
	"slices"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
)

// history is what a task did with git itself.
type history struct {
	// head is the commit to build on.
	head git.Commit
	// taskHead is the task's HEAD. It differs from head when the task's commits are left out or moved.
	taskHead git.Commit
	// dropReason says why the task's commits cannot go on a branch, if they cannot.
	dropReason string
	// areAllMoved is set if head has each of the commits up to taskHead, made again without the user's work.
	areAllMoved bool
	// staged are the paths that the task added to its index or committed.
	staged []string
	// gitlinks are the submodule entries among them.
	gitlinks map[string]string
	// visited are the commits that HEAD was at, the base apart.
	visited []git.Commit
	// abandoned are commits that the task made and then moved away from.
	abandoned []git.Commit
	// newRefs are the branches and tags that the task created. newTips are those of their commits that the
	// user's repository lacks.
	newRefs []git.RefInfo
	newTips []git.Commit
	// shallow are the task's commits whose history it fetched only in part.
	shallow []git.Commit
	// changedRefs are the refs that it moved or deleted, and new ones that are neither branches nor tags.
	changedRefs []string
}

// newHistory is the history of a task that has not used git.
func newHistory(c *checkout.Checkout) history {
	return history{head: c.Base, taskHead: c.Start(), gitlinks: map[string]string{}}
}

// readHistory reads the task's git dir, and copies the commits to keep into the repository. Whatever the task
// broke there reads as unchanged: the files on disk are saved either way.
func readHistory(ctx context.Context, repo git.Repo, c *checkout.Checkout) (history, error) {
	h := newHistory(c)
	if slices.Equal(c.GitStamp(), c.Stamp) {
		return h, nil
	}
	if c.HasOwnGit {
		return h.readOwnGit(ctx, repo, c)
	}
	admin := repo.OnAdmin(c.Admin)
	head, _, _ := admin.Resolve(ctx, "HEAD")
	h.readHead(ctx, admin, c, head)
	visited := admin.HeadLog(ctx)
	var stashed []git.Commit
	if c.Clone {
		stashed, _ = admin.Reflog(ctx, "refs/stash")
	}
	h.findAbandoned(ctx, repo, c, visited, stashed)
	return h, nil
}

// readHead notes what the task has staged in the index of view, and has committed up to head.
func (h *history) readHead(ctx context.Context, view git.Repo, c *checkout.Checkout, head git.Commit) {
	var changes []git.Change
	if !c.HasOwnGit || c.HasGitDir() && scan.Lstat(filepath.Join(c.GitDir(), "index")).IsRegular() {
		changes, _ = view.DiffIndex(ctx, c.Start())
	}
	if head != "" && head != c.Start() && head != c.Base {
		h.taskHead = head
		committed, _ := view.Diff(ctx, c.Start().Tree(), head.Tree())
		changes = append(committed, changes...)
		h.dropReason = whyDropped(ctx, view, c, head)
		if h.dropReason == "" {
			h.head = head
		}
	}
	for _, change := range changes {
		if change.New == git.ModeGitlink {
			h.gitlinks[change.Path] = change.Object
		} else {
			h.staged = append(h.staged, change.Path)
		}
	}
}

// findAbandoned picks, among the commits that HEAD has visited and the task's others, those that nothing else
// keeps. kept are saved in another way.
func (h *history) findAbandoned(
	ctx context.Context, repo git.Repo, c *checkout.Checkout, visited, others []git.Commit, kept ...git.Commit,
) {
	h.visited = slices.DeleteFunc(slices.Clone(visited), func(commit git.Commit) bool { return commit == c.Start() })
	isKept := func(commit git.Commit) bool { return commit == c.Base || commit == c.Start() || commit == h.head }
	visited = slices.DeleteFunc(slices.Concat(visited, others, []git.Commit{h.taskHead}), isKept)
	if len(visited) > 0 {
		var err error
		h.abandoned, err = repo.Unreferenced(ctx, visited, c.Clone, append(kept, c.Base, h.head)...)
		if err != nil {
			h.abandoned = visited
		}
	}
}

// whyDropped says why the task's commits up to head cannot be its result, if they cannot.
func whyDropped(ctx context.Context, repo git.Repo, c *checkout.Checkout, head git.Commit) string {
	hasUsersWork := c.Start() != c.Base
	if !hasUsersWork && c.IsMirror { // it may be only in the index
		staged, err := stagedByUser(ctx, repo, c)
		hasUsersWork = len(staged) > 0 || err != nil
	}
	if hasUsersWork {
		return "they may hold your uncommitted work"
	}
	if holdsCopies(ctx, repo, c, head) {
		return "they hold files that were copied into the worktree"
	}
	return ""
}
