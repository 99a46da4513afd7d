package results

import (
	"context"

	"devtask/task/plan"
	site "devtask/task/project"
)

// Followed finds the run that --after names. It is nil without that flag.
func Followed(ctx context.Context, s *site.Site) (*plan.Followed, error) {
	word := s.Overrides.Once().After
	if word == "" {
		return nil, nil //nolint:nilnil // most calls follow nothing
	}
	named, err := s.Find(word)
	if err != nil {
		return nil, err
	}
	run, commit, err := LastCommit(ctx, s, named.ID)
	if err != nil && !changedNothing(err) { // the plan says why a run has no base
		return nil, err
	}
	return &plan.Followed{Run: run, Commit: commit}, nil
}
