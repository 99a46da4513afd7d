package apply

import (
	"context"
	"errors"
	"fmt"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve/apply/rewrite"
	"devtask/task/record"
)

// headMove is the part of a journal that moves the current branch. It is stored with gob.
//
// The order is: lock the index and prepare the next one, swap the files, move the ref, install the index, unlock.
// The move of the ref decides. Before it a failure or a kill rolls the files back, and after it the rest follows.
type headMove struct {
	// Ref is the branch, or HEAD if that is detached.
	Ref      git.Ref
	From, To git.Commit
	// First is the oldest of the Commits that an apply adds.
	First   git.Commit
	Commits int
	IsUndo  bool
	// IsJailed is set if the files come from the jail, so that no filter may run among them.
	IsJailed bool
	// Sparse are the changed files that a sparse checkout did not have on disk before the apply.
	Sparse []string
	// WasApplied is set if the files had the whole result before the apply.
	WasApplied bool
	// VerifiedBy is the run that checked To, if any.
	VerifiedBy string
}

func (m headMove) branch() string {
	if m.Ref == "HEAD" {
		return ""
	}
	return m.Ref.Short()
}

func (m headMove) name() string {
	if m.Ref == "HEAD" {
		return "HEAD"
	}
	return text.Safe(m.branch())
}

// checkAt fails unless HEAD is the move's ref, and is at a commit.
func (m headMove) checkAt(ctx context.Context, repo git.Repo, commit git.Commit) error {
	ref, err := repo.HeadRef(ctx)
	if err != nil {
		return err
	}
	head, _, err := repo.Resolve(ctx, "HEAD")
	if err == nil && (ref != m.Ref || head != commit) {
		err = fmt.Errorf("HEAD has moved meanwhile, from %s at %s", m.name(), commit.Short())
	}
	return err
}

// indexChanges lists what the move does to an index, so that what is staged stays staged.
func (m headMove) indexChanges(ctx context.Context, index git.Repo) ([]git.Change, error) {
	nothing := Note{Move: &m}.nothingDone()
	staged, err := index.WriteTree(ctx)
	if err != nil {
		return nil, record.CodeRefused.Errorf("%s, because your index has unresolved conflicts or cannot be read "+
			"(%v). See git status", nothing, err)
	}
	from, err := index.TreeOf(ctx, m.From)
	if err != nil {
		return nil, err
	}
	to, conflicts, err := index.MergeTrees(ctx, from, staged, m.To.Tree(), true)
	if err != nil {
		return nil, err
	}
	if len(conflicts) > 0 {
		return nil, record.CodeConflict.Errorf("%s, because it conflicts with what you have staged in: %s. "+
			"Commit or unstage that, and try again", nothing, text.List(conflicts))
	}
	return index.Diff(ctx, staged, to)
}

// prepareIndex locks the index and makes the next one. After it, finishIndex must be called.
func (m headMove) prepareIndex(ctx context.Context, repo git.Repo) error {
	update := repo.UpdateOfIndex()
	if err := update.Begin(ctx); err != nil {
		return err
	}
	changes, err := m.indexChanges(ctx, update.Next())
	if err != nil {
		return err
	}
	if !m.IsUndo {
		return update.Change(ctx, changes, nil)
	}
	return update.Change(ctx, changes, m.Sparse)
}

// decision is the move of the ref, as the last step of a rewrite.
func (m headMove) decision(ctx context.Context, repo git.Repo, reason string) *rewrite.Decision {
	ctx = context.WithoutCancel(ctx)
	return &rewrite.Decision{
		Make: func() error {
			if err := m.checkAt(ctx, repo, m.From); err != nil {
				return err
			}
			return repo.MoveHead(ctx, m.From, m.To, "devtask: "+reason)
		},
		IsMade: func() (bool, error) {
			tip, found, err := repo.Resolve(ctx, string(m.Ref))
			if err != nil || !found || tip == m.To || tip == m.From || m.IsUndo {
				return tip == m.To, err
			}
			isBelow, _ := repo.IsAncestor(ctx, m.To, tip) // To may have been pruned, if no ref ever had it
			return isBelow, nil
		},
	}
}

// finishIndex installs the next index if the ref has moved, and unlocks the index. After an error it must be
// called again.
func (m headMove) finishIndex(ctx context.Context, repo git.Repo, outcome rewrite.Outcome) error {
	update := repo.UpdateOfIndex()
	if outcome.State == rewrite.Written && update.IsPending() {
		if !m.IsJailed {
			_ = update.Next().Refresh(context.WithoutCancel(ctx)) // it only saves git from reading the files again
		}
		if err := update.Install(m.To); err != nil {
			return fmt.Errorf("%s has moved, but your index could not be updated: %w", m.name(), err)
		}
	}
	return update.End()
}

// recoverIndex is finishIndex for a process that died. The user may have deleted its lock and used git since, so the
// next index is made anew.
func (m headMove) recoverIndex(
	ctx context.Context, repo git.Repo, outcome rewrite.Outcome,
) (notes []string, err error) {
	update := repo.UpdateOfIndex()
	if outcome.State != rewrite.Written || !update.IsPending() {
		return nil, update.End()
	}
	if err = m.checkAt(ctx, repo, m.To); err == nil {
		if err = m.prepareIndex(ctx, repo); err == nil {
			return nil, m.finishIndex(ctx, repo, outcome)
		} else if !errors.As(err, new(*record.Problem)) {
			return nil, err
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return []string{"Your index or HEAD has changed since, so the index was left as it is. See git status."},
		update.End()
}

// reversal returns the move that takes an apply's commits off the branch. It is nil if the user has done that.
func (m headMove) reversal(ctx context.Context, repo git.Repo) (*headMove, error) {
	const nothing = "nothing was undone"
	if err := checkNotInProgress(ctx, repo, nothing); err != nil {
		return nil, err
	}
	ref, err := repo.HeadRef(ctx)
	if err != nil {
		return nil, err
	}
	head, _, err := repo.Resolve(ctx, "HEAD")
	revert := fmt.Sprintf("To revert its commits: git revert %s..%s", m.From.Short(), m.To.Short())
	switch {
	case err != nil:
		return nil, err
	case ref != m.Ref:
		return nil, record.CodeRefused.Errorf("%s, because the apply committed to %s, at %s. Switch back to it first",
			nothing, m.name(), m.To.Short())
	case head == m.From:
		return nil, nil //nolint:nilnil // only the files are left to undo
	case head != m.To:
		return nil, record.CodeRefused.Errorf("%s, because %s has other commits since the apply. %s",
			nothing, m.name(), revert)
	}
	isPushed, err := repo.IsOnRemote(ctx, m.First)
	if isPushed {
		err = record.CodeRefused.Errorf("%s, because the apply has been pushed. %s", nothing, revert)
	}
	m.From, m.To, m.IsUndo = m.To, m.From, true
	return &m, err
}
