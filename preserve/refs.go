package preserve

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"

	"devtask/internal/disk"
)

// keepRefs makes the branches and tags that the task created a part of the result.
func (s *saver) keepRefs(ctx context.Context, k *capture) error {
	// A worker sends only commits to its client. And no ref may reach a snapshot or a copied file.
	isOnSnapshot := s.Checkout.Snapshot && s.Checkout.Start() == s.Checkout.Base
	mayLeak := func(tip git.Commit) bool { return holdsCopies(ctx, s.Repo, s.Checkout, tip) }
	if s.CommitOnly || isOnSnapshot || slices.ContainsFunc(k.newTips, mayLeak) {
		for _, ref := range k.newRefs {
			k.changedRefs = append(k.changedRefs, ref.Name.Short())
		}
		isResult := func(tip git.Commit) bool { return tip == k.head }
		k.abandoned = append(k.abandoned, slices.DeleteFunc(k.newTips, isResult)...)
		return nil
	}
	s.saved.Refs = k.newRefs
	if len(k.newTips) == 0 {
		return nil
	}
	tip, err := joinCommits(ctx, s.Repo, k.newTips[0], k.newTips[1:], s.ref("refs"))
	if err != nil {
		return err
	}
	return s.Repo.Hiding(true).Pin(ctx, s.ref("refs"), tip, "", s.Checkout.Base)
}

// keepShallow keeps the commits that the task has made on history which it fetched only in part.
func (s *saver) keepShallow(ctx context.Context, k *capture) error {
	if len(k.shallow) == 0 {
		return nil
	}
	pack := filepath.Join(s.Dir, ShallowName)
	spec := git.PackSpec{Had: []string{string(s.Checkout.Start())}}
	for _, commit := range k.shallow {
		spec.Wanted = append(spec.Wanted, string(commit))
	}
	s.saved.Extras = append(s.saved.Extras, pack)
	s.notice("The task's commit %s is on history that it fetched only in part, so your repository cannot take it. "+
		"Fetch that history, and then: git unpack-objects < %s", k.shallow[0].Short(), text.Quote(pack))
	return errors.Join(os.MkdirAll(s.Dir, 0o700), taskView(s.Repo, s.Checkout).PackFile(ctx, pack, spec))
}

// noteDropped says which of the task's changes to its git are no part of the result.
func (s *saver) noteDropped(ctx context.Context, k *capture) {
	c := s.Checkout
	var dropped []string
	if len(k.changedRefs) > 0 {
		dropped = append(dropped, "refs ("+text.List(k.changedRefs)+")")
	}
	if c.HasGitDir() && c.ConfigDigest() != c.ConfigWas && !s.hasSameConfig(ctx) {
		dropped = append(dropped, "config")
	}
	if c.HasGitDir() && c.HooksDigest() != c.HooksWere {
		dropped = append(dropped, "hooks")
	}
	if len(dropped) > 0 {
		s.notice("The task's changes to git's %s were dropped. To make them in your repository, run it with -i.",
			strings.Join(dropped, " and "))
	}
}

// hasSameConfig reports whether the task only set keys to the values that they had, as a hook installer does
// on each run.
func (s *saver) hasSameConfig(ctx context.Context) bool {
	file := filepath.Join(s.Checkout.GitDir(), "config")
	if !scan.Lstat(file).IsRegular() {
		return false
	}
	settings, err := s.Repo.Client().SettingsIn(ctx, file)
	return err == nil && fmt.Sprintf("%x", sha256.Sum256([]byte(git.ConfigText(settings)))) == s.Checkout.ConfigWas
}

// ObjectsName is the pack, in a run's directory, with the objects of its result that no ref keeps: its tags,
// and its commits if they are hidden. It is for a user who has expired all reflogs and pruned.
const ObjectsName = "objects.pack"

func (s *saver) packUnreferenced(ctx context.Context, k *capture) error {
	var wanted []string
	for _, ref := range s.saved.Refs {
		wanted = append(wanted, string(ref.Commit))
	}
	if s.Checkout.Snapshot && s.saved.Commit != "" && !s.CommitOnly {
		wanted = append(wanted, string(s.saved.Commit))
	}
	if len(wanted) == 0 {
		return nil
	}
	had := s.Checkout.Start()
	if s.Checkout.Snapshot && had == s.Checkout.Base {
		had, _ = s.Repo.HeadNow(ctx) // without one, the pack is only larger
	}
	spec := git.PackSpec{Wanted: wanted, Had: strings.Fields(string(had))}
	return errors.Join(os.MkdirAll(s.Dir, 0o700),
		k.repo.PackFile(ctx, filepath.Join(s.Dir, ObjectsName), spec))
}

// pinAbandoned keeps the commits that the task made and that are not in its result.
func (s *saver) pinAbandoned(ctx context.Context, k *capture) error {
	if len(k.abandoned) == 0 {
		return nil
	}
	ref := s.ref("strays")
	tip, err := joinCommits(ctx, s.Repo, k.abandoned[0], k.abandoned[1:], ref)
	if err == nil {
		err = s.Repo.Pin(ctx, ref, tip, "", s.Checkout.Base)
	}
	if err != nil {
		return err
	}
	if k.dropReason != "" {
		s.warn("The task's own commits are left out of the result, because %s.", k.dropReason)
	}
	where := string(ref)
	read := "git log " + string(ref)
	mayHoldWork := s.Checkout.Snapshot || s.Checkout.IsMirror && k.taskHead != k.head
	if mayHoldWork && !s.CommitOnly || holdsCopies(ctx, s.Repo, s.Checkout, tip) {
		where, err = s.moveToBundle(ctx, git.RefInfo{Name: ref, Commit: tip})
		if err != nil {
			return err
		}
		read = text.Quote("git", "fetch", where, string(ref)) + " && git log FETCH_HEAD"
	}
	var names []string
	for _, commit := range k.abandoned {
		if !k.areAllMoved || commit != k.taskHead {
			names = append(names, commit.Short())
		}
	}
	if len(names) > 0 {
		s.saved.Extras = append(s.saved.Extras, where)
		s.notice("The task made commits that are not in its result (%s). They are kept: %s", text.List(names), read)
	}
	return nil
}

// holdsCopies reports whether the commits up to tip may have a file that was copied into the worktree.
func holdsCopies(ctx context.Context, repo git.Repo, c *checkout.Checkout, tip git.Commit) bool {
	if len(c.Foreign()) == 0 {
		return false
	}
	leaks, err := repo.Touching(ctx, c.Base, tip, c.Foreign())
	return len(leaks) > 0 || err != nil
}

// moveToBundle is for commits that hold a copied or an uncommitted file. That may be a secret, and
// `git push --mirror` sends every ref.
func (s *saver) moveToBundle(ctx context.Context, ref git.RefInfo) (string, error) {
	// The ending .bundle is for submodules, and keeps a result from being promoted.
	bundle := filepath.Join(s.Dir, BundleName)
	err := errors.Join(
		os.MkdirAll(s.Dir, 0o700),
		s.Repo.Bundle(ctx, bundle, ref.Name, s.Checkout.Start()),
		disk.SyncPath(bundle),
	)
	return bundle, errors.Join(err, s.Repo.DeleteRefs(ctx, ref)) // after an error, the worktree still has them
}

// joinCommits returns one commit that has them all as ancestors.
func joinCommits(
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
