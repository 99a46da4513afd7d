package preserve

import (
	"context"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
)

// moveCommitsOntoBase makes the commits of a task in a mirror again, on top of its base. The task made them on the
// user's HEAD and index, where `git commit -a` also takes the user's uncommitted work. On the base each one changes
// only what the task did. If this fails they stay left out, and are kept like any abandoned commit.
func (s *saver) moveCommitsOntoBase(ctx context.Context, k *capture) {
	c := s.Checkout
	if k.dropReason == "" || !c.IsMirror && c.Start() == c.Base || len(k.diff) == 0 || len(s.Conflicts) > 0 {
		return
	}
	picks, err := k.repo.Picks(ctx, c.Start(), k.taskHead)
	if err != nil || len(picks) == 0 {
		return
	}
	staged, err := stagedByUser(ctx, k.repo, c)
	if err != nil {
		return
	}
	base, err := k.repo.TreeOf(ctx, c.Base)
	for i, tree := 0, base; i < len(picks) && err == nil; i++ {
		tree, err = k.withChangesOf(ctx, tree, picks[i].Tree, staged)
		picks[i].Tree, picks[i].IsIntact = tree, false
	}
	if err != nil {
		return
	}
	repo := k.repo
	if !repo.HasIdentity(ctx) {
		repo = repo.AsDevtask()
	}
	sign := s.Branch && !c.Snapshot && s.Config.IsTrue("commit.gpgsign")
	done, err := repo.Replay(ctx, git.Replay{Base: base, Picks: picks, Onto: c.Base, Sign: sign})
	if err == nil && len(done.Made) > 0 {
		k.head, k.dropReason, k.areAllMoved = done.Tip, "", len(done.Made) == len(picks)
	}
}

// stagedByUser lists what was staged in a mirror before the task ran.
func stagedByUser(ctx context.Context, repo git.Repo, c *checkout.Checkout) ([]git.Change, error) {
	return repo.OnIndex(c.Index()).DiffIndex(ctx, c.Start())
}

// withChangesOf adds to tree, which builds on the base, the task's changes in one of its commits. It takes only
// paths that the result changes, and so never a copied file. A version that cannot be told from the user's work
// is passed over, and the file's change then comes with a later commit.
func (k *capture) withChangesOf(ctx context.Context, tree, committed git.Tree, staged []git.Change) (git.Tree, error) {
	c := k.checkout
	unfinished, err := k.repo.Diff(ctx, k.tree, committed)
	if err != nil {
		return "", err
	}
	versions := map[string]string{}
	for _, change := range unfinished {
		versions[change.Path] = change.Object
	}
	var entries []git.IndexEntry
	toMerge := scan.Set{}
	for _, change := range k.diff {
		if _, differs := versions[change.Path]; differs {
			toMerge[change.Path] = true
		} else {
			entries = append(entries, change.Entry())
		}
	}
	// A plain `git commit` takes what the user had staged, even if the snapshot has other content.
	for _, change := range staged {
		if versions[change.Path] == change.Object {
			delete(toMerge, change.Path)
		}
	}
	// In a hot run, a commit may have a save that the user has replaced since.
	if len(toMerge) == 0 || c.BaseHasSaves {
		return k.repo.TreeWith(ctx, tree, entries)
	}
	merged, err := k.repo.MergeThrough(ctx, c.Start().Tree(), c.Base.Tree(), committed, false)
	if err != nil {
		return "", err
	}
	for _, path := range merged.Paths() {
		delete(toMerge, path)
	}
	changes, err := k.repo.Diff(ctx, tree, merged.Tree)
	if err != nil {
		return "", err
	}
	for _, change := range changes {
		if toMerge[change.Path] {
			entries = append(entries, change.Entry())
		}
	}
	return k.repo.TreeWith(ctx, tree, entries)
}
