package task

import (
	"context"

	"devtask/task/internal/live"
	"devtask/task/internal/plan"
	"devtask/task/internal/results"
	"devtask/task/internal/site"
	"devtask/task/record"
	"devtask/task/stage"
)

// Console is whoever watches a call. Its methods are called from many
// goroutines, and must not block for long.
type Console interface {
	stage.Console
	// Begin announces the jobs that are about to run.
	Begin(jobs []Job)
	Event(record.Event)
	// Progress is a line that the next one replaces. It is not stored.
	Progress(run record.ID, line string)
	// Note is a message about the call, and not about one of its runs.
	Note(message string)
}

// WatchConsole is a console that wants to know when a round of Watch is over. Any
// other gets the note Watching.
type WatchConsole interface {
	Console
	Idle()
}

// Watching is the note that ends each round.
const Watching = "Watching for saves. Ctrl-C stops."

// Control lets the user step in while jobs run.
type Control struct{ inner *live.Control }

// NewControl returns a control for one call.
func NewControl() *Control { return &Control{live.NewControl()} }

// Hurry ends every grace period. Saving is not cut short.
func (c *Control) Hurry() { c.inner.Hurry() }

// HurryRun ends those of one run.
func (c *Control) HurryRun(run record.ID) { c.inner.HurryRun(run) }

// Cancel interrupts one run, as Ctrl-C does all.
func (c *Control) Cancel(run record.ID) { c.inner.Cancel(run) }

// CanLeave reports whether the call could go on without this process: see CallApart.
func (c *Control) CanLeave() bool { return c.inner.CanLeave() }

// Leave lets such a call go on. It then returns its records as they are.
func (c *Control) Leave() { c.inner.Leave() }

// Run runs jobs side by side, and returns their records in the same order. When
// it returns, every result is saved and every worktree torn down, also after ctx
// was cancelled. A pass with the setting Apply is in the checkout by then, or its
// record has the Error that says why not. Console and control may be nil.
func (e *Engine) Run(ctx context.Context, jobs []Job, console Console, control *Control) []record.Run {
	return live.Run(ctx, e.site(), plansOf(jobs), adapt(console), orNew(control), results.ApplyAfterPass)
}

// Call is something that runs jobs, with whatever display it is given.
type Call func(context.Context, Console, *Control) ([]record.Run, error)

// CallOf is the call that runs jobs which are already planned.
func (e *Engine) CallOf(jobs ...Job) Call {
	return func(ctx context.Context, console Console, control *Control) ([]record.Run, error) {
		return e.Run(ctx, jobs, console, control), nil
	}
}

// CallApart is CallOf for a PaneConsole whose user may want to leave the jobs running. Where it
// can, it runs them in a copy of this program, which stops and saves if this one dies.
func (e *Engine) CallApart(jobs ...Job) Call {
	return func(ctx context.Context, console Console, control *Control) ([]record.Run, error) {
		runs := live.RunTethered(ctx, e.site(), plansOf(jobs), adapt(console), orNew(control), results.ApplyAfterPass)
		return runs, nil
	}
}

// Planner plans a call anew, on an engine that has just been opened.
type Planner func(context.Context, *Engine) ([]Job, error)

// Watch runs a call on a snapshot, and again after each save, until ctx ends.
// It returns the last round's runs, which are all that stay in the history.
func (e *Engine) Watch(ctx context.Context, planner Planner, console Console, control *Control) ([]record.Run, error) {
	planAt := func(ctx context.Context, s *site.Site) ([]plan.Planned, error) {
		jobs, err := planner(ctx, &Engine{Project: s.Project, opened: *s})
		if err != nil {
			return nil, err
		}
		return plansOf(jobs), nil
	}
	return live.Watch(ctx, e.site(), planAt, adapt(console), orNew(control), results.ApplyAfterPass)
}

func orNew(control *Control) *live.Control {
	if control == nil {
		return live.NewControl()
	}
	return control.inner
}

func adapt(console Console) live.Console {
	if console == nil {
		console = unwatched{}
	}
	return adapter{console}
}

// adapter shows a console jobs, where the engine has plans.
type adapter struct{ Console }

func (a adapter) Begin(plans []plan.Planned) { a.Console.Begin(convert(plans, newJob)) }

func (a adapter) Idle() {
	if console, ok := a.Console.(WatchConsole); ok {
		console.Idle()
	} else {
		a.Note(Watching)
	}
}

func (a adapter) HasPanes() bool {
	console, ok := a.Console.(PaneConsole)
	return ok && console.HasPanes()
}

// unwatched is the console of a program that only wants the records.
type unwatched struct{}

func (unwatched) Begin([]Job)                             {}
func (unwatched) Event(record.Event)                      {}
func (unwatched) Progress(record.ID, string)              {}
func (unwatched) Note(string)                             {}
func (unwatched) Streams(record.ID, string) stage.Streams { return stage.Streams{} }
func (unwatched) Borrow() (stage.Terminal, func())        { return stage.Terminal{}, func() {} }
