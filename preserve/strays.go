package preserve

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
)

// pinStrays keeps the commits that the task made and that are not in its result.
func (s *saver) pinStrays(ctx context.Context, k *capture) error {
	if len(k.strays) == 0 {
		return nil
	}
	ref := s.ref("strays")
	tip, err := gather(ctx, s.Repo, k.strays[0], k.strays[1:], ref)
	if err == nil {
		err = s.Repo.Pin(ctx, ref, tip, "", s.Checkout.Base)
	}
	if err != nil {
		return err
	}
	if k.dropped != "" {
		s.warn("The task's own commits are left out of the result, because %s.", k.dropped)
	}
	where := string(ref)
	read := "git log " + string(ref)
	if s.Checkout.Snapshot && !s.CommitOnly || s.holdsCopies(ctx, tip) {
		where, err = s.moveToBundle(ctx, git.RefInfo{Name: ref, Commit: tip})
		if err != nil {
			return err
		}
		read = text.Quote("git", "fetch", where, string(ref)) + " && git log FETCH_HEAD"
	}
	names := make([]string, len(k.strays))
	for i, stray := range k.strays {
		names[i] = stray.Short()
	}
	s.saved.Extras = append(s.saved.Extras, where)
	s.notice("The task made commits that are not in its result (%s). They are kept: %s", text.List(names), read)
	return nil
}

func (s *saver) holdsCopies(ctx context.Context, tip git.Commit) bool {
	if len(s.Checkout.Foreign()) == 0 {
		return false
	}
	leaks, err := s.Repo.Touching(ctx, s.Checkout.Base, tip, s.Checkout.Foreign())
	return err == nil && len(leaks) > 0
}

// moveToBundle is for commits that hold a copied or an uncommitted file. That may be a secret, and
// `git push --mirror` sends every ref.
func (s *saver) moveToBundle(ctx context.Context, ref git.RefInfo) (string, error) {
	// The ending .bundle is for submodules, and keeps a result from being promoted.
	bundle := filepath.Join(s.Dir, "commits.bdl")
	err := errors.Join(
		os.MkdirAll(s.Dir, 0o700),
		s.Repo.Bundle(ctx, bundle, ref.Name, s.Checkout.Start()),
		disk.SyncPath(bundle),
	)
	return bundle, errors.Join(err, s.Repo.DeleteRefs(ctx, ref)) // after an error, the worktree still has them
}

// gather returns one commit that reaches them all.
func gather(
	ctx context.Context, repo git.Repo, first git.Commit, others []git.Commit, pin git.Ref,
) (git.Commit, error) {
	if len(others) == 0 {
		return first, nil
	}
	return repo.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree:    first.Tree(),
		Parents: append([]git.Commit{first}, others...),
		Message: "devtask: commits that a task left behind" + git.Trailer(pin),
	})
}
