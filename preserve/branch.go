package preserve

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve/branchname"
)

// commit commits the capture on top of the task's HEAD. It clears wantBranch if
// the commit is not one that the user would put on a branch.
func (s *saver) commit(ctx context.Context, k *capture, label Label, wantBranch *bool) (git.Commit, error) {
	parent := k.head
	if len(s.Conflicts) > 0 {
		parent = s.Since
	} else if label.Passed && (k.head != s.Checkout.Base || s.IsCarried) {
		if left, err := s.Repo.Diff(ctx, k.head.Tree(), k.result()); err == nil && len(left) == 0 {
			return k.head, nil // the task committed everything itself
		}
	}
	next := git.NewCommit{
		Tree:    k.result(),
		Parents: []git.Commit{parent},
		Message: text.Safe(label.Subject) + git.Trailer(s.ref("result")),
		Sign:    *wantBranch && s.Config.IsTrue("commit.gpgsign"),
	}
	// Once the run's record is deleted, only this trailer tells a sweep the branch's name.
	if *wantBranch && s.Pattern != "" {
		next.Message += git.BranchTrailer(s.BranchNames(label.Passed)[0])
	}
	repo := s.Repo
	commit, err := repo.CommitTree(ctx, next)
	if err != nil && !repo.HasIdentity(ctx) {
		if *wantBranch {
			s.notice("Git has no identity here, so the commit names devtask as its author. " +
				"To change that, set user.name and user.email.")
		}
		repo = repo.AsDevtask()
		commit, err = repo.CommitTree(ctx, next)
	}
	if err != nil && next.Sign {
		signErr := err
		next.Sign = false
		*wantBranch = false
		commit, err = repo.CommitTree(ctx, next)
		if err == nil {
			s.warn("The commit could not be signed (%v), so no branch was made.", signErr)
		}
	}
	return commit, err
}

// BranchNames are the names that the result's branch can have, the preferred first. Under
// the usual pattern what the run is called stands in for its task.
func (r Request) BranchNames(passed bool) []string {
	run := branchname.Run{ID: r.Run, Task: r.Task, Name: r.Name, Passed: passed}
	if r.Pattern == "" {
		run.Task = cmp.Or(r.Called, r.Name, r.Task)
	}
	return branchname.Names(r.Pattern, run)
}

// branch creates the branch, and reads it back. It never moves one.
func (s *saver) branch(ctx context.Context, k *capture, label Label) error {
	if s.Repeat {
		if found, err := s.earlierBranch(ctx, k); found || err != nil {
			return err
		}
	}
	var errs []error
	for _, name := range s.BranchNames(label.Passed) {
		err := s.Repo.CreateRef(ctx, git.Branch(name), s.saved.Commit)
		if err == nil {
			if err = s.checkBranch(ctx, name, k); err == nil {
				s.saved.Branch = name
			}
			return err
		}
		errs = append(errs, err)
	}
	return errs[0]
}

var errOtherTree = errors.New("does not hold what the task left")

func (s *saver) checkBranch(ctx context.Context, name string, k *capture) error {
	differences, err := s.Repo.Diff(ctx, git.Commit(git.Branch(name)).Tree(), k.result())
	if err == nil && len(differences) > 0 {
		err = fmt.Errorf("the branch %s %w", name, errOtherTree)
	}
	return err
}

// earlierBranch finds the branch that a run made just before it was killed.
func (s *saver) earlierBranch(ctx context.Context, k *capture) (bool, error) {
	for _, name := range append(s.BranchNames(true), s.BranchNames(false)...) {
		commit, found, _ := s.Repo.Resolve(ctx, string(git.Branch(name)))
		if found && s.checkBranch(ctx, name, k) == nil {
			s.saved.Branch = name
			s.saved.Commit = commit
			return true, s.Repo.SetRef(ctx, s.saved.Ref, commit)
		}
	}
	return false, nil
}
