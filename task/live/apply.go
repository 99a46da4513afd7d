package live

import (
	"context"

	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// Applier brings a pass into the checkout. It returns the record as it is then, and the
// paths that it wrote.
type Applier func(context.Context, *project.Project, record.Run) (record.Run, []string)

// ifAsked applies a run that has passed under --apply, and has something to apply.
func (apply Applier) ifAsked(ctx context.Context, p plan.Plan, proj *project.Project, run record.Run) record.Run {
	if p.IsApplied() && proj.Caller == nil && run.Passed() &&
		(run.HasChanges() || run.Result.HasMoreThanFiles() || run.Outputs.CanBeApplied()) {
		run, _ = apply(ctx, proj, run)
	}
	return run
}
