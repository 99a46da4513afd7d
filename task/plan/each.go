package plan

import (
	"cmp"
	"context"
	"slices"

	"devtask/config"
	"devtask/task/project"
	"devtask/task/record"
)

// maxEach bounds the commits of --each.
const maxEach = 1000

// onEachCommit plans every request on every commit of the range.
func onEachCommit(ctx context.Context, proj *project.Project, requests []request, checks []checked) ([]Planned, error) {
	const usage = record.CodeUsage
	revisions, repo := requests[0].settings.Each, checks[0].placing.repo
	if proj.Overrides.From() != "" {
		return nil, usage.Errorf("--each names the commits to run on, so it does not go with --from")
	}
	if slices.ContainsFunc(checks, func(c checked) bool { return c.placing.repo.Common != repo.Common }) {
		return nil, usage.Errorf("--each takes tasks of one repository at a time")
	}
	commits, err := repo.Log(ctx, revisions, maxEach+1)
	switch {
	case err != nil:
		return nil, usage.Errorf("%q is not a range of commits here; write one such as main..HEAD", revisions)
	case len(commits) == 0:
		return nil, usage.Errorf("the range %s holds no commits; check it with: git log %s", revisions, revisions)
	case len(commits) > maxEach:
		return nil, usage.Errorf("the range %s holds over %d commits; choose a shorter one", revisions, maxEach)
	}
	var plans []Planned
	taken := map[record.ID]bool{"": true}
	for _, entry := range commits {
		for i, r := range requests {
			for taken[r.id] {
				r.id = proj.Store.NewID()
			}
			taken[r.id] = true
			r.settings.From = config.From(entry.Commit)
			r.fixedTree = entry.Tree
			r.fixed = &record.Base{
				From: string(entry.Commit), Ref: entry.Commit.Short(), Commit: entry.Commit,
				Subject: cmp.Or(entry.Subject, "(no subject)"),
			}
			plans = append(plans, checks[i].plan(r))
		}
	}
	return plans, nil
}
