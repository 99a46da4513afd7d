package run

import (
	"context"
	"fmt"
	"strings"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/record"
)

// carryOver puts the changes that a follow-up builds on onto the base that was found for it. It returns the
// commit to start at, and the origin of the result, which is nil if that base has the changes already.
func (f baseFinder) carryOver(ctx context.Context, onto base) (*record.Base, *record.Origin, error) {
	carry, followed, repo := f.Plan.Earlier.Carry, f.Plan.Earlier.After, onto.repo.Repo
	start := *onto.described
	// A union of both sides would take in the user's uncommitted lines.
	merged, err := repo.MergeThrough(ctx,
		carry.Origin.Commit.Tree(), onto.commit.Tree(), carry.Commit.Tree(), !carry.IsOnSnapshot)
	if err != nil {
		return nil, nil, err
	}
	origin := carry.Origin
	origin.Commit, origin.CarriedTo, origin.Conflicts = onto.commit, start.Ref, merged.Paths()
	if len(origin.Conflicts) > 0 {
		// A file that the new base lacks is kept whole, and may be the user's uncommitted work.
		start.Snapshot = start.Snapshot || carry.IsOnSnapshot
		start.Commit, err = f.withMarkers(ctx, onto, merged)
	} else {
		start.Commit, err = f.replayed(ctx, onto, merged.Tree)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case start.Commit == onto.commit:
		f.feed.Notice("The changes of run %s are in %s already.", followed, start.Ref)
		return &start, nil, nil
	}
	start.From, start.Ref = string(start.Commit), fmt.Sprintf("%s with the changes of %s", start.Ref, followed)
	return &start, &origin, nil
}

// replayed returns a commit on top of the new base that has the merged tree. It replays the commits one by one,
// unless one of them conflicts by itself.
func (f baseFinder) replayed(ctx context.Context, onto base, merged git.Tree) (git.Commit, error) {
	carry, repo := f.Plan.Earlier.Carry, onto.repo.Repo
	switch tree, err := repo.TreeOf(ctx, onto.commit); {
	case err != nil || tree == merged:
		return onto.commit, err
	case onto.commit == carry.Origin.Commit:
		return carry.Commit, nil
	}
	if !repo.HasIdentity(ctx) {
		repo = repo.AsDevtask()
	}
	gitConfig, err := onto.repo.GitConfig()
	if err != nil {
		return "", err
	}
	// As in a save, only commits that may get a branch are signed.
	sign := gitConfig.IsTrue("commit.gpgsign") && !onto.snapshot && !f.Plan.Outputs.Patch
	picks, err := repo.Picks(ctx, carry.Origin.Commit, carry.Commit)
	if err != nil {
		return "", err
	}
	done, err := repo.Replay(ctx, git.Replay{
		Base: carry.Origin.Commit.Tree(), Picks: picks, Onto: onto.commit, Union: !carry.IsOnSnapshot, Sign: sign,
	})
	if err != nil || done.Tree == merged {
		return done.Tip, err
	}
	return repo.CommitTree(ctx, git.NewCommit{
		Tree: merged, Parents: []git.Commit{onto.commit}, Sign: sign,
		Message: carry.Subject + git.Trailer(git.RunRef(string(f.Plan.Earlier.After), "result")),
	})
}

// withMarkers commits a merge with its conflict markers, for an interactive task to resolve. It refuses any other.
func (f baseFinder) withMarkers(ctx context.Context, onto base, merged git.Merged) (git.Commit, error) {
	followed, name, repo := f.Plan.Earlier.After, onto.described.Ref, onto.repo.Repo
	conflict := fmt.Sprintf("the changes of run %s conflict with %s in", followed, name)
	if !f.Plan.HasInteractiveStage() {
		return "", record.CodeConflict.Errorf("%s %s, so no stage was run. An interactive task gets them as markers "+
			"to resolve, as in: devtask exec --after %s %s --interactive -- sh",
			conflict, text.List(merged.Paths()), followed, text.Quote("--from", string(f.Plan.Base.From)))
	}
	changes, err := repo.Diff(ctx, onto.commit.Tree(), merged.Tree)
	if err != nil {
		return "", err
	}
	var marked []git.IndexEntry
	var oneSided, unmarkable []string
	for _, change := range changes {
		if merged.IsMovedAside(change.Path) { // a file has met a directory
			unmarkable = append(unmarkable, change.Path[:strings.LastIndex(change.Path, "~")])
		}
	}
	for _, c := range merged.Conflicts {
		entry, isMarked, markErr := repo.Marked(ctx, merged, c, name, preserve.MarkerLabel+string(followed))
		switch {
		case markErr != nil:
			return "", markErr
		case isMarked:
			marked = append(marked, entry)
		case c.Ours.Object == "" || c.Theirs.Object == "":
			oneSided = append(oneSided, c.Path)
		default:
			unmarkable = append(unmarkable, c.Path)
		}
	}
	if len(unmarkable) > 0 {
		return "", record.CodeConflict.Errorf("%s %s, where markers cannot show that. Undo or redo that change in a "+
			"follow-up without --from, or start over: devtask retry %s", conflict, text.List(unmarkable), followed)
	}
	if len(marked) > 0 {
		f.feed.Notice("Resolve the conflict markers in %s.", text.List(git.EntryPaths(marked)))
	}
	if len(oneSided) > 0 {
		f.feed.Warn("One side deleted or renamed %s, and the other changed it. The changed version is kept.",
			text.List(oneSided))
	}
	tree, err := repo.TreeWith(ctx, merged.Tree, marked)
	if err != nil {
		return "", err
	}
	return repo.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree: tree, Parents: []git.Commit{onto.commit},
		Message: "wip(devtask): conflicts to resolve" + git.Trailer(f.Plan.Ref("base")),
	})
}
