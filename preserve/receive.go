package preserve

import (
	"context"

	"devtask/internal/git"
)

// RemoteResult is what a task did on another machine. Its objects are in the repository.
type RemoteResult struct {
	// Head is the last of the task's own commits, or else the base.
	Head git.Commit
	// Files is a commit that has the files as the task left them.
	Files git.Commit
}

// Receive is Save for an arrival. The result is committed, named, judged and checked here, as
// any other is. Of the request's Checkout it needs the Base, and an empty folder as State.
func Receive(ctx context.Context, r Request, a RemoteResult) (Saved, error) {
	r.Repo = r.Repo.Guarded(r.Config, r.Checkout.Jail).Durable()
	s := &saver{Request: r}
	k := &capture{repo: r.Repo, of: r.Checkout, history: history{head: a.Head, actual: a.Head}}
	var err error
	if a.Files != r.Checkout.Base {
		k.diff, err = r.Repo.Diff(ctx, r.Checkout.Base.Tree(), a.Files.Tree())
		if len(k.diff) > 0 {
			k.tree, err = r.Repo.TreeOf(ctx, a.Files)
		}
	}
	if err == nil {
		err = s.describe(ctx, k)
	}
	if err == nil {
		err = s.keep(ctx, k, s.Judge(k.work()))
	}
	return s.saved, err
}
