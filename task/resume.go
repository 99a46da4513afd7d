package task

import (
	"cmp"
	"context"
	"slices"

	"devtask/config"
	"devtask/task/record"
)

// PlanResume plans the rest of a run, from its last checkpoint and on its base.
func (e *Engine) PlanResume(ctx context.Context, id record.ID) (Job, error) {
	run, err := e.settled(ctx, id)
	switch {
	case err != nil:
		return Job{}, err
	case run.Status == record.Pass:
		return Job{}, record.CodeRefused.Errorf("run %s passed, so there is nothing to resume; to run it again: devtask retry %s", id, id)
	case run.Repeatable() && !run.Resumable():
		return Job{}, record.CodeRefused.Errorf("run %s had no worktree, so it left no checkpoint; to start over in one: devtask retry %s", id, id)
	}
	job, err := e.again(ctx, run, "resume")
	if err != nil {
		return Job{}, err
	}
	job.resumed, job.Record.Base, job.Record.ResumeOf = &run, run.Base, id
	if run.Checkpoint == nil {
		return job, nil
	}
	return job, job.carryOver(run)
}

// carryOver marks the stages that need not run again.
func (j *Job) carryOver(run record.Run) error {
	stages, passed := j.Stages(), run.Checkpoint.Passed
	for _, name := range passed {
		named := func(s record.Stage) bool { return s.Name == name }
		was, now := slices.IndexFunc(run.Stages, named), slices.IndexFunc(j.Record.Stages, named)
		if was < 0 || now < 0 || run.Stages[was].Definition != j.Record.Stages[now].Definition {
			return record.CodeRefused.Errorf(
				"the stage %q has changed since it passed in run %s, so the checkpoint no longer stands for it; to start over: devtask retry %s", name, run.ID, run.ID)
		}
		if stages[now].Ready == nil || !stillNeeded(name, stages, passed) {
			carried := run.Stages[was]
			carried.Status, carried.CarriedFrom = record.Pass, cmp.Or(carried.CarriedFrom, run.ID)
			j.Record.Stages[now] = carried
		}
	}
	return nil
}

// stillNeeded reports whether a stage that is yet to run comes after a service.
func stillNeeded(service string, stages []config.Stage, passed []string) bool {
	after := map[string]bool{service: true}
	for _, s := range stages {
		if s.Finally || slices.ContainsFunc(s.Needs, func(need string) bool { return after[need] }) {
			if after[s.Name] = true; !slices.Contains(passed, s.Name) {
				return true
			}
		}
	}
	return false
}

func (r *run) carried() map[string]bool {
	done := map[string]bool{}
	for _, s := range r.state().Stages {
		done[s.Name] = s.CarriedFrom != ""
	}
	return done
}
