package git

import (
	"context"
	"slices"
)

// MaxPicks bounds the commits that are made again one by one.
const MaxPicks = 1000

// Pick is a change to commit again: from the tree of the pick before it to its own.
type Pick struct {
	CommitInfo
	// SavedBy is the run for which devtask made the commit, of what a task had left uncommitted. Such a pick gets
	// the present author and date: with its old date, it would look amended by the user.
	SavedBy string
	// IsIntact is set while Commit itself can be used, where its parent is the tip.
	IsIntact bool
}

// Picks lists the commits from since to last, oldest first. It follows first parents, so a merge becomes one
// ordinary commit with all that it brought in. There are none if they are too many, or do not continue from since.
func (r Repo) Picks(ctx context.Context, since, last Commit) ([]Pick, error) {
	commits, err := r.FirstParents(ctx, since, last, MaxPicks)
	if err != nil || len(commits) == 0 || slices.Index(commits[0].Parents, since) != 0 {
		return nil, err
	}
	ids := make([]Commit, len(commits))
	for i, commit := range commits {
		ids[i] = commit.Commit
	}
	makers, err := r.UnamendedRuns(ctx, ids)
	picks := make([]Pick, len(commits))
	for i, commit := range commits {
		picks[i] = Pick{CommitInfo: commit, SavedBy: makers[commit.Commit].Run, IsIntact: len(commit.Parents) == 1}
	}
	return picks, err
}

// Replay says which changes to commit again, and where.
type Replay struct {
	// Base is the tree before the first of the Picks.
	Base  Tree
	Picks []Pick
	Onto  Commit
	// Union honours merge=union, which also takes the lines of Base that Onto lacks.
	Union, Sign bool
}

// Replayed is how far a replay got.
type Replayed struct {
	Tip  Commit
	Tree Tree
	// Made are the commits on top of Onto, oldest first. A pick that changes nothing there has none.
	Made []CommitInfo
	// Conflicts are set if it stopped at the pick Stopped.
	Conflicts []string
	Stopped   Pick
}

// Replay commits each pick on top of the one before, up to the first that conflicts. It only writes objects.
func (r Repo) Replay(ctx context.Context, plan Replay) (done Replayed, err error) {
	done.Tip = plan.Onto
	if done.Tree, err = r.TreeOf(ctx, plan.Onto); err != nil {
		return done, err
	}
	base := plan.Base
	for _, pick := range plan.Picks {
		tree, conflicts, err := r.MergeTrees(ctx, base, done.Tree, pick.Tree, plan.Union)
		if err != nil || len(conflicts) > 0 {
			done.Conflicts, done.Stopped = conflicts, pick
			return done, err
		}
		if base = pick.Tree; tree == done.Tree {
			continue
		}
		made := pick.CommitInfo
		if !pick.IsIntact || pick.Parents[0] != done.Tip || pick.Tree != tree || plan.Sign {
			author := r
			if pick.SavedBy == "" {
				author = r.As(pick.Author)
			}
			made.Tree, made.Parents, made.Sign = tree, []Commit{done.Tip}, plan.Sign
			if made.Commit, err = author.CommitTree(ctx, made.NewCommit); err != nil {
				return done, &CommitError{err}
			}
		}
		done.Tip, done.Tree, done.Made = made.Commit, tree, append(done.Made, made)
	}
	return done, nil
}

// CommitError is a replay's failure to make a commit, as for want of an identity or a signature.
type CommitError struct{ error }

func (e *CommitError) Unwrap() error { return e.error }

// MergeTrees returns a tree, or else the paths in conflict.
func (r Repo) MergeTrees(ctx context.Context, base, ours, theirs Tree, union bool) (Tree, []string, error) {
	switch {
	case base == ours || ours == theirs:
		return theirs, nil, nil
	case base == theirs:
		return ours, nil, nil
	}
	merged, err := r.MergeThrough(ctx, base, ours, theirs, union)
	if err != nil || len(merged.Conflicts) > 0 {
		return "", merged.Paths(), err
	}
	return merged.Tree, nil, nil
}
