package task

import (
	"cmp"
	"context"
	"slices"

	"devtask/internal/proc"
	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run"
)

// Run runs jobs side by side, and returns their records in the same order. When
// it returns, every result is saved and every worktree torn down, also after ctx
// was cancelled. A pass with the setting Apply is in the checkout by then, or its
// record has the Error that says why not. Console and control may be nil.
func (e *Engine) Run(
	ctx context.Context, jobs []plan.Planned, console run.Console, control *live.Control,
) []record.Run {
	if console == nil {
		console = run.NoConsole{}
	}
	return live.Run(ctx, e.Project, jobs, console, cmp.Or(control, live.NewControl()), ApplyAfterPass)
}

// Call is something that runs jobs, with whatever display it is given.
type Call func(context.Context, run.Console, *live.Control) ([]record.Run, error)

// CallOf is the call that runs jobs which are already planned.
func (e *Engine) CallOf(jobs ...plan.Planned) Call {
	return func(ctx context.Context, console run.Console, control *live.Control) ([]record.Run, error) {
		return e.Run(ctx, jobs, console, control), nil
	}
}

// LeavableCallOf is CallOf for a console with panes, whose user may quit and leave the jobs running.
// Where it can, it runs them in a copy of this program, which stops and saves if this one dies.
func (e *Engine) LeavableCallOf(jobs ...plan.Planned) Call {
	return func(ctx context.Context, console run.Console, control *live.Control) ([]record.Run, error) {
		return live.RunLeavable(ctx, e.Project, jobs, console, control, ApplyAfterPass), nil
	}
}

// Planner plans a call anew, on an engine that has just been opened.
type Planner func(context.Context, *Engine) ([]plan.Planned, error)

// Watch runs a call on a snapshot, and again after each save, until ctx ends.
// It returns the last round's runs, which are all that stay in the history.
func (e *Engine) Watch(
	ctx context.Context, planner Planner, console run.Console, control *live.Control,
) ([]record.Run, error) {
	planAt := func(ctx context.Context, proj *project.Project) ([]plan.Planned, error) {
		return planner(ctx, &Engine{proj})
	}
	return live.Watch(ctx, e.Project, planAt, console, control, ApplyAfterPass)
}

// Detaching says how to start a detached call. The zero value will do.
type Detaching struct {
	// Columns and Rows are the size that the stages' terminals start with.
	Columns, Rows int
	// Note gets the messages about the call, until Detach returns.
	Note func(string)
}

// Detach starts jobs in a copy of this program, which goes on without a terminal. It returns
// their records once the bases are fixed. One that has failed by then is over.
func (e *Engine) Detach(ctx context.Context, jobs []plan.Planned, how Detaching) ([]record.Run, error) {
	if how.Note == nil {
		how.Note = func(string) {}
	}
	plans := slices.Clone(jobs)
	for i, p := range plans {
		plans[i].Detached = true
		if p.Provided.IsPiped && slices.ContainsFunc(p.Stages(), p.TakesKeys) {
			how.Note("A detached interactive stage reads a terminal of its own, and not this stdin. " +
				"To type lines to it: … | devtask runs attach " + string(p.ID))
		}
	}
	size := proc.Size{Columns: cmp.Or(how.Columns, 100), Rows: cmp.Or(how.Rows, 30)}
	return live.Detach(ctx, e.Project, plans, size, how.Note)
}
