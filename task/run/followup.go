package run

import (
	"context"
	"slices"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/record"
)

// takeOver makes a follow-up independent of the run that it builds on, and holds that one's
// changes against its scope. No later commit can take a path out of the history, so a
// problem is known before any stage runs.
func (r run) takeOver(ctx context.Context, b base) (*record.Problem, error) {
	earlier, scope := r.plan.Earlier, r.plan.Guards.Scope
	if !r.plan.CarriesChanges() {
		return nil, nil //nolint:nilnil // there is nothing to object to
	}
	origin := earlier.Origin.Commit
	if err := b.repo.Hide(ctx, r.plan.Ref("origin"), origin); err != nil || len(scope) == 0 {
		return nil, err
	}
	changes, err := b.repo.Diff(ctx, origin.Tree(), b.commit.Tree())
	if err != nil {
		return nil, err
	}
	committed, err := b.repo.PathsInHistory(ctx, origin, b.commit)
	if err != nil {
		return nil, err
	}
	files := slices.Compact(slices.Sorted(slices.Values(append(committed, git.ChangedPaths(changes)...))))
	globs := r.rooted(scope)
	outside := slices.DeleteFunc(files, func(file string) bool { return config.Matches(globs, file) })
	if len(outside) == 0 {
		return nil, nil //nolint:nilnil // the same
	}
	return record.CodeOutOfScope.Errorf(
		"no stage was run, since the result of run %s has %s outside this task's scope (%s): %s",
		earlier.After, text.Count(len(outside), "path"), text.List(scope), text.List(outside)), nil
}

// carriedSince is where the changes began that a follow-up's base holds, and empty for any other run.
func carriedSince(run record.Run) git.Commit {
	if run.FollowUpOf == "" || run.Origin == nil {
		return ""
	}
	return run.Origin.Commit
}
