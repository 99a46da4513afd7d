package task

import (
	"cmp"
	"context"

	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/stage"
)

// Run runs jobs side by side, and returns their records in the same order. When
// it returns, every result is saved and every worktree torn down, also after ctx
// was cancelled. A pass with the setting Apply is in the checkout by then, or its
// record has the Error that says why not. Console and control may be nil.
func (e *Engine) Run(
	ctx context.Context, jobs []plan.Planned, console live.Console, control *live.Control,
) []record.Run {
	if console == nil {
		console = unwatched{}
	}
	return live.Run(ctx, e.Project, jobs, console, cmp.Or(control, live.NewControl()), ApplyAfterPass)
}

// Call is something that runs jobs, with whatever display it is given.
type Call func(context.Context, live.Console, *live.Control) ([]record.Run, error)

// CallOf is the call that runs jobs which are already planned.
func (e *Engine) CallOf(jobs ...plan.Planned) Call {
	return func(ctx context.Context, console live.Console, control *live.Control) ([]record.Run, error) {
		return e.Run(ctx, jobs, console, control), nil
	}
}

// CallApart is CallOf for a console with panes, whose user may want to leave the jobs running. Where it
// can, it runs them in a copy of this program, which stops and saves if this one dies.
func (e *Engine) CallApart(jobs ...plan.Planned) Call {
	return func(ctx context.Context, console live.Console, control *live.Control) ([]record.Run, error) {
		runs := live.RunTethered(ctx, e.Project, jobs, console, control, ApplyAfterPass)
		return runs, nil
	}
}

// Planner plans a call anew, on an engine that has just been opened.
type Planner func(context.Context, *Engine) ([]plan.Planned, error)

// Watch runs a call on a snapshot, and again after each save, until ctx ends.
// It returns the last round's runs, which are all that stay in the history.
func (e *Engine) Watch(
	ctx context.Context, planner Planner, console live.Console, control *live.Control,
) ([]record.Run, error) {
	planAt := func(ctx context.Context, proj *project.Project) ([]plan.Planned,
		error) {
		return planner(ctx, &Engine{proj})
	}
	return live.Watch(ctx, e.Project, planAt, console, control, ApplyAfterPass)
}

// unwatched is the console of a program that only wants the records.
type unwatched struct{}

func (unwatched) Begin([]plan.Planned)                    {}
func (unwatched) Event(record.Event)                      {}
func (unwatched) Progress(record.ID, string)              {}
func (unwatched) Idle()                                   {}
func (unwatched) HasPanes() bool                          { return false }
func (unwatched) Note(string)                             {}
func (unwatched) Streams(record.ID, string) stage.Streams { return stage.Streams{} }
func (unwatched) Borrow() (stage.Terminal, func())        { return stage.Terminal{}, func() {} }
