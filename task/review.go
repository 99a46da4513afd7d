package task

import (
	"context"

	"devtask/task/history"
	"devtask/task/record"
)

// Review is what helps to choose among runs. For a live run, all of it is of one moment's files.
type Review struct {
	// Files have their counts, and no hunks.
	Files  []record.FileChange
	Checks []record.CheckResult
	// Commits are those that the task made, oldest first.
	Commits []record.TaskCommit
	// Merges is set if the run has changes that merge into HEAD. Conflicts are the files that keep them from it.
	// Neither is set if that could not be found out.
	Merges    bool
	Conflicts []string
}

// Review describes a run, with those of the given runs that are its checks. Even with an error it has the
// checks, of which none is current then.
func (e *Engine) Review(ctx context.Context, id record.ID, checks []history.Summary) (review Review, err error) {
	d, err := e.diffOf(ctx, id)
	if err != nil {
		review.Checks = history.LatestChecks(checks, "")
		return review, err
	}
	defer d.Close()
	if len(checks) > 0 {
		tree := d.Tree()
		if !d.IsLive() || tree == "" {
			tree = e.presentTree(ctx, id)
		}
		review.Checks = history.LatestChecks(checks, tree)
	}
	if review.Files, err = d.Counts(ctx); len(review.Files) == 0 {
		return review, err
	}
	review.Commits, _ = d.OwnCommits(ctx) // the rest is of use without them
	if conflicts, mergeErr := d.Conflicts(ctx, e.Project); mergeErr == nil {
		review.Merges, review.Conflicts = len(conflicts) == 0, conflicts
	}
	return review, err
}
