package task

import (
	"context"
	"slices"
	"strings"

	"devtask/task/plan"
	"devtask/task/record"
)

// Plan checks a call of the named tasks, among which NAME=value gives a parameter. It changes nothing,
// though a snapshot of a live run that --after names adds objects to the repository.
func (e *Engine) Plan(ctx context.Context, names, args []string) ([]plan.Planned, error) {
	after, err := e.followed(ctx)
	if err != nil {
		return nil, err
	}
	return plan.ForEach(after, func(run *plan.Followed) ([]plan.Planned, error) {
		return plan.Tasks(ctx, e.Project, names, args, run)
	})
}

// After is the engine whose Plan and PlanExec plan their call once on each of the runs, as a repeated --after does.
func (e *Engine) After(runs ...record.ID) (*Engine, error) {
	words := make([]string, len(runs))
	for i, id := range runs {
		words[i] = string(id)
	}
	return e.With(map[string]string{"after": strings.Join(words, "\n")})
}

// PlanExec checks a call of one command, which runs with no shell, in the equivalent of the directory that it
// was called from.
func (e *Engine) PlanExec(ctx context.Context, argv []string) ([]plan.Planned, error) {
	after, err := e.followed(ctx)
	if err != nil {
		return nil, err
	}
	return plan.ForEach(after, func(run *plan.Followed) ([]plan.Planned, error) {
		return plan.Exec(ctx, e.Project, argv, run)
	})
}

// PlanRetry plans a run's task again from the start. The globs in only, which start at the config's
// directory, narrow its scope and never widen it.
func (e *Engine) PlanRetry(ctx context.Context, id record.ID, only []string) (plan.Planned, error) {
	run, err := e.finished(ctx, id)
	if err != nil {
		return plan.Planned{}, err
	}
	switch {
	case e.Flags["after"]+e.Flags["from"] != "":
	case run.IsCheck(): // it checks the files as they are now
		e, err = e.After(run.Checked.Run)
	case run.FollowUpOf != "" && run.Base == nil: // it ended before the result was carried over
		e, err = e.With(map[string]string{"after": string(run.FollowUpOf), "from": run.Call.From})
	}
	if err != nil {
		return plan.Planned{}, err
	}
	switch after, err := e.followed(ctx); {
	case err != nil:
		return plan.Planned{}, err
	case len(after) > 1:
		return plan.Planned{}, record.CodeUsage.Errorf("a retry is one run, so it takes one --after; " +
			"for several, call the task itself")
	case len(after) == 1:
		return plan.Retry(ctx, e.Project, run, only, &after[0])
	}
	return plan.Retry(ctx, e.Project, run, only, nil)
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
