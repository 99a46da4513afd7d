package apply

import (
	"context"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// Committed says what an apply put on the current branch.
type Committed struct {
	// Branch is empty if HEAD is detached.
	Branch string `json:"branch,omitempty"`
	// Before and After are HEAD. They are the same if there was nothing to commit.
	Before git.Commit `json:"before"`
	After  git.Commit `json:"after"`
	// Commits are oldest first.
	Commits []NewCommit `json:"commits"`
	// Dropped counts the commits that would have been empty.
	Dropped int `json:"dropped,omitempty"`
	// Verification is the run that checked After. There is none without a verify policy.
	Verification record.ID `json:"verification,omitempty"`
}

// NewCommit is a commit that an apply put on the branch.
type NewCommit struct {
	Commit  git.Commit `json:"commit"`
	Subject string     `json:"subject"`
}

// Verifier checks the commit tip, which is to follow head on the branch that name describes. It returns the
// verification that passed, or an error.
type Verifier func(r project.Result, name string, head, tip git.Commit) (record.ID, error)

// newCommits are commits on top of HEAD that no ref has yet.
type newCommits struct {
	headMove
	list    []NewCommit
	dropped int
	// taken and left are set if only some of the result's files were selected.
	taken        Part
	left         []string
	verification record.ID
}

// checkCommitFlags refuses what cannot go into a commit.
func (s Selection) checkCommitFlags() error {
	if s.MakesCommits() && s.Conflicts {
		return record.CodeUsage.Errorf(
			"conflict markers cannot be committed; apply with --conflicts alone, resolve them, and commit")
	}
	return nil
}

// startOfMove returns a move of HEAD that goes nowhere yet, or the reason why a result cannot be committed now.
func startOfMove(ctx context.Context, r project.Result) (move headMove, err error) {
	if r.HasSubmoduleCommits() {
		return move, record.CodeRefused.Errorf("nothing was applied, because the result of run %s points at "+
			"submodule commits that your submodules lack. For where they are: devtask show %[1]s", r.ID)
	}
	if err = checkNotInProgress(ctx, r.Repo.Repo, "nothing was applied"); err != nil {
		return move, err
	}
	if move.Ref, err = r.Repo.HeadRef(ctx); err != nil {
		return move, err
	}
	head, found, err := r.Repo.Resolve(ctx, "HEAD")
	if err == nil && !found {
		err = record.CodeRefused.Errorf("nothing was applied, because %s has no commit yet to put the result on. "+
			"Make one, or write the result into your files: devtask apply %s", move.name(), r.ID)
	}
	move.From, move.To, move.IsJailed = head, head, r.Call.Jailed
	move.WasApplied = r.Result != nil && r.Result.Applied
	return move, err
}

func checkNotInProgress(ctx context.Context, repo git.Repo, nothing string) error {
	if command := repo.InProgress(ctx); command != "" {
		return record.CodeRefused.Errorf("%s, because a git %s is in progress. Finish or abort it: see git status",
			nothing, command)
	}
	return nil
}

// prepareCommits makes the commits and has them verified. It holds no lock while the checks run.
func prepareCommits(
	ctx context.Context, proj *project.Project, r project.Result, wanted Selection, verify Verifier,
) (*newCommits, error) {
	made, err := replayOnHead(ctx, proj, r, wanted)
	if err != nil || verify == nil || len(made.list) == 0 {
		return made, err
	}
	if err = made.tryOnCheckout(ctx, proj, r); err != nil {
		return nil, err
	}
	made.verification, err = verify(r, made.name(), made.From, made.To)
	return made, err
}

// tryOnCheckout finds a conflict with uncommitted work before the user has waited for the checks.
func (c *newCommits) tryOnCheckout(ctx context.Context, proj *project.Project, r project.Result) error {
	s, err := beginSession(ctx, proj, r.Repo)
	if err != nil {
		return err
	}
	defer s.close()
	checkout, snapshot, err := s.snapshot(ctx, r.Run)
	if err == nil {
		_, err = c.mergeInto(ctx, checkout, snapshot, r)
	}
	if err != nil {
		return err
	}
	staged, err := checkout.OnCopyOfIndex(s.scratch)
	if err == nil {
		_, err = c.indexChanges(ctx, staged)
	}
	return err
}

// mergeInto returns the edit that gives the user's files the commits, beside their uncommitted work.
func (c *newCommits) mergeInto(
	ctx context.Context, checkout checkoutView, snapshot git.Commit, r project.Result,
) (partialEdit, error) {
	if err := c.checkAt(ctx, r.Repo.Repo, c.From); err != nil {
		return partialEdit{}, record.CodeConflict.Errorf("nothing was applied, because %v. Try again", err)
	}
	edit, err := checkout.Merge(ctx, snapshot, c.From, c.To)
	if err == nil && len(edit.Conflicts) > 0 {
		err = record.CodeConflict.Errorf("nothing was applied, because the result conflicts with your uncommitted "+
			"work in: %s. Commit, stash or move that, and try again", text.List(edit.Conflicts))
	}
	c.Sparse = nil
	for _, change := range edit.Changes {
		if isFile(change.Old) && !disk.Exists(filepath.Join(r.Repo.Root, change.Path)) {
			c.Sparse = append(c.Sparse, change.Path)
		}
	}
	merged := partialEdit{checkoutEdit: edit, Taken: c.taken, Left: c.left}
	if err != nil || !r.Base.Snapshot || c.taken != nil {
		return merged, err
	}
	// What the task did to uncommitted work, such as deleting a new file, is in no commit.
	whole, _, err := checkout.Writing.MergeTrees(ctx, r.Since().Tree(), edit.To, r.Commit.Tree(), false)
	if err != nil || whole == "" {
		return merged, err
	}
	lacking, err := checkout.Writing.Diff(ctx, edit.To, whole)
	merged.Left = git.ChangedPaths(lacking)
	return merged, err
}

// move is nil unless there are commits.
func (c *newCommits) move() *headMove {
	if c == nil || len(c.list) == 0 {
		return nil
	}
	move := c.headMove
	move.First, move.Commits, move.VerifiedBy = c.list[0].Commit, len(c.list), string(c.verification)
	return &move
}

func (c *newCommits) report() *Committed {
	if c == nil {
		return nil
	}
	return &Committed{
		Branch: c.branch(), Before: c.From, After: c.To, Commits: append([]NewCommit{}, c.list...),
		Dropped: c.dropped, Verification: c.verification,
	}
}
