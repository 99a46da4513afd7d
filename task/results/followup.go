package results

import (
	"context"

	"devtask/task/plan"
	"devtask/task/project"
)

// Followed finds the run that --after names. It is nil without that flag.
func Followed(ctx context.Context, proj *project.Project) (*plan.Followed, error) {
	word := proj.Overrides.Once().After
	if word == "" {
		return nil, nil //nolint:nilnil // most calls follow nothing
	}
	named, err := proj.Find(word)
	if err != nil {
		return nil, err
	}
	run, commit, err := LastCommit(ctx, proj, named.ID)
	if err != nil && !changedNothing(err) { // the plan says why a run has no base
		return nil, err
	}
	return &plan.Followed{Run: run, Commit: commit}, nil
}
