package preserve

import (
	"context"
	"slices"

	"devtask/internal/checkout"
	"devtask/internal/git"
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
}

// committed reports whether the task made a commit of its own.
func (k *capture) committed(ctx context.Context) bool {
	if k.vanished {
		return false
	}
	return len(k.strays) > 0 || k.head != k.of.Base && !k.repo.IsPushed(ctx, k.head)
}

// readHistory reads the task's git dir. Whatever the task broke in there reads
// as unchanged: the files on disk are saved either way.
func readHistory(ctx context.Context, repo git.Repo, c *checkout.Checkout) history {
	h := history{head: c.Base, actual: c.Start(), gitlinks: map[string]string{}}
	if slices.Equal(c.AdminStamp(), c.Stamp) {
		return h
	}
	admin := repo.OnAdmin(c.Admin)
	changes, _ := admin.DiffIndex(ctx, c.Start())
	if head, found, _ := admin.Resolve(ctx, "HEAD"); found && head != c.Start() && head != c.Base {
		h.actual = head
		committed, _ := repo.Diff(ctx, c.Start().Tree(), head.Tree())
		changes = append(committed, changes...)
		h.dropped = whyDropped(ctx, repo, c, head)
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
	visited, _ := admin.HeadLog(ctx)
	h.visited = slices.DeleteFunc(slices.Clone(visited), func(commit git.Commit) bool { return commit == c.Start() })
	if c.Clone {
		stashed, _ := admin.Reflog(ctx, "refs/stash")
		visited = append(visited, stashed...)
	}
	isKept := func(commit git.Commit) bool { return commit == c.Base || commit == c.Start() || commit == h.head }
	visited = slices.DeleteFunc(append(visited, h.actual), isKept)
	if len(visited) > 0 {
		var err error
		h.strays, err = repo.Unreferenced(ctx, visited, c.Clone, c.Base, h.head)
		if err != nil {
			h.strays = visited
		}
	}
	return h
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
