package task

import (
	"context"
	"slices"

	"devtask/task/plan"
	"devtask/task/record"
)

// Plan checks a call of the named tasks, among which NAME=value gives a parameter. It
// changes nothing.
func (e *Engine) Plan(ctx context.Context, names, args []string) ([]plan.Planned, error) {
	after, err := e.followed(ctx)
	if err != nil {
		return nil, err
	}
	return plan.Tasks(ctx, e.Project, names, args, after)
}

// PlanExec checks a call of one command, which runs with no shell, in the equivalent of the directory that it
// was called from.
func (e *Engine) PlanExec(ctx context.Context, argv []string) ([]plan.Planned, error) {
	after, err := e.followed(ctx)
	if err != nil {
		return nil, err
	}
	return plan.Exec(ctx, e.Project, argv, after)
}

// PlanRetry plans a run's task again from the start. The globs in only, which start at the config's
// directory, narrow its scope and never widen it.
func (e *Engine) PlanRetry(ctx context.Context, id record.ID, only []string) (plan.Planned, error) {
	run, err := e.finished(ctx, id)
	if err != nil {
		return plan.Planned{}, err
	}
	after, err := e.followed(ctx)
	if err != nil {
		return plan.Planned{}, err
	}
	return plan.Retry(ctx, e.Project, run, only, after)
}

// PlanResume plans the rest of a run, from its last checkpoint and on its base.
func (e *Engine) PlanResume(ctx context.Context, id record.ID) (plan.Planned, error) {
	run, err := e.finished(ctx, id)
	if err != nil {
		return plan.Planned{}, err
	}
	return plan.Resume(ctx, e.Project, run)
}

// PlanInspect plans a shell, or a command, in a worktree of a run's result.
func (e *Engine) PlanInspect(ctx context.Context, id record.ID, argv []string) (plan.Planned, error) {
	run, commit, err := e.lastCommit(ctx, id)
	if err != nil {
		return plan.Planned{}, err
	}
	return plan.Inspect(ctx, e.Project, run, commit, argv)
}

// Preview fills in the base that each plan would get from the local refs. It fetches nothing and takes no
// snapshot. It fails if a runner could not take a base.
func (e *Engine) Preview(ctx context.Context, jobs []plan.Planned) ([]plan.Planned, error) {
	jobs = slices.Clone(jobs)
	for i, planned := range jobs {
		base, err := planned.Preview(ctx)
		if err != nil {
			return nil, err
		}
		jobs[i].Base.Fixed = base
	}
	return jobs, nil
}
