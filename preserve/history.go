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
	// actual is where HEAD really is; it differs from head when that was dropped.
	actual git.Commit
	// dropped is set when the task's commits cannot go on a branch, and says why.
	dropped string
	// staged are the paths that the task added to its index or committed.
	staged []string
	// gitlinks are the submodule entries among them.
	gitlinks map[string]string
	// visited are the commits that HEAD was at, the base apart.
	visited []git.Commit
	// strays are commits that the task made and then moved away from.
	strays []git.Commit
	// made are the branches and tags that the task created, and madeTips the commits of those that the
	// user's repository lacked.
	made     []git.RefInfo
	madeTips []git.Commit
	// cut are its commits on history that the repository lacks.
	cut []git.Commit
	// changedRefs are those that it moved or deleted, or made and that are neither.
	changedRefs []string
}

// newHistory is the history of a task that has not used git.
func newHistory(c *checkout.Checkout) history {
	return history{head: c.Base, actual: c.Start(), gitlinks: map[string]string{}}
}

// readHistory reads the task's git dir, and brings the commits that are to be kept into the repository.
// Whatever the task broke in there reads as unchanged: the files on disk are saved either way.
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
	h.findStrays(ctx, repo, c, visited, stashed)
	return h, nil
}

// readHead notes what the task has staged in the index of view, and has committed up to head.
func (h *history) readHead(ctx context.Context, view git.Repo, c *checkout.Checkout, head git.Commit) {
	var changes []git.Change
	if !c.HasOwnGit || c.HasGitDir() && scan.Lstat(filepath.Join(c.GitDir(), "index")).IsRegular() {
		changes, _ = view.DiffIndex(ctx, c.Start())
	}
	if head != "" && head != c.Start() && head != c.Base {
		h.actual = head
		committed, _ := view.Diff(ctx, c.Start().Tree(), head.Tree())
		changes = append(committed, changes...)
		h.dropped = whyDropped(ctx, view, c, head)
		if h.dropped == "" {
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

// findStrays is given where HEAD has been, other commits of the task's, and those that are kept in another way.
func (h *history) findStrays(
	ctx context.Context, repo git.Repo, c *checkout.Checkout, visited, others []git.Commit, kept ...git.Commit,
) {
	h.visited = slices.DeleteFunc(slices.Clone(visited), func(commit git.Commit) bool { return commit == c.Start() })
	isKept := func(commit git.Commit) bool { return commit == c.Base || commit == c.Start() || commit == h.head }
	visited = slices.DeleteFunc(slices.Concat(visited, others, []git.Commit{h.actual}), isKept)
	if len(visited) > 0 {
		var err error
		h.strays, err = repo.Unreferenced(ctx, visited, c.Clone, append(kept, c.Base, h.head)...)
		if err != nil {
			h.strays = visited
		}
	}
}

// whyDropped says why the task's commits up to head cannot be its result, if they cannot.
func whyDropped(ctx context.Context, repo git.Repo, c *checkout.Checkout, head git.Commit) string {
	if c.Start() != c.Base {
		return "they may hold your uncommitted work"
	}
	if foreign := c.Foreign(); len(foreign) > 0 {
		if leaks, err := repo.Touching(ctx, c.Base, head, foreign); len(leaks) > 0 || err != nil {
			return "they hold files that were copied into the worktree"
		}
	}
	return ""
}
