package task

import (
	"cmp"
	"context"

	"devtask/task/record"
)

// onEachCommit multiplies jobs by the commits of --each, if it was given.
func (e *Engine) onEachCommit(ctx context.Context, jobs []Job) ([]Job, error) {
	revisions := jobs[0].Settings.Each
	if revisions == "" {
		return jobs, nil
	}
	if e.overrides.From() != "" {
		return nil, record.CodeUsage.Errorf("--each names the commits to run on, so it does not go with --from")
	}
	for _, job := range jobs {
		if _, err := job.requireWorktree("--each"); err != nil || job.site.repo.Common != jobs[0].site.repo.Common {
			return nil, cmp.Or(err, error(record.CodeUsage.Errorf("--each takes tasks of one repository at a time")))
		}
	}
	commits, err := jobs[0].site.repo.Log(ctx, revisions, maxEach+1)
	switch {
	case err != nil:
		return nil, record.CodeUsage.Errorf("%q is not a range of commits here; write one such as main..HEAD", revisions)
	case len(commits) == 0:
		return nil, record.CodeUsage.Errorf("the range %s holds no commits; check it with: git log %s", revisions, revisions)
	case len(commits) > maxEach:
		return nil, record.CodeUsage.Errorf("the range %s holds over %d commits; choose a shorter one", revisions, maxEach)
	}
	var all []Job
	taken := map[record.ID]bool{}
	for _, commit := range commits {
		for _, job := range jobs {
			for taken[job.Record.ID] {
				job.Record.ID = e.store.NewID()
			}
			taken[job.Record.ID] = true
			job.baseTree, job.Record.Call.From = commit.Tree, string(commit.Commit)
			job.Record.Base = &record.Base{From: string(commit.Commit), Ref: commit.Commit.Short(), Commit: commit.Commit, Subject: cmp.Or(commit.Subject, "(no subject)")}
			all = append(all, job)
		}
	}
	return all, nil
}
