package live

import (
	"context"
	"slices"

	"devtask/task/internal/plan"
	"devtask/task/internal/runner"
	"devtask/task/internal/site"
	"devtask/task/record"
)

// Applier brings a pass into the checkout. It returns the record as it is then, and the
// paths that it wrote.
type Applier func(context.Context, *site.Site, record.Run) (record.Run, []string)

// applying is a console that holds back the end of a run which is to be applied, so that
// there is one verdict and one record, and both tell of the apply.
type applying struct {
	Console
	apply Applier
	// ends has an entry for each such run, which only that run's goroutine touches.
	ends map[record.ID]*record.Event
}

func newApplying(console Console, planned []plan.Planned, apply Applier) applying {
	a := applying{Console: console, apply: apply, ends: map[record.ID]*record.Event{}}
	for _, p := range planned {
		if p.IsApplied() && p.Site.Caller == nil {
			a.ends[p.ID] = new(record.Event)
		}
	}
	if slices.ContainsFunc(planned, func(p plan.Planned) bool { return p.Outputs.Apply && p.Kind == record.KindEach }) {
		console.Note("Nothing is applied under --each. For one commit's result: devtask apply RUN")
	}
	return a
}

func (a applying) Event(e record.Event) {
	if end := a.ends[e.Run]; end != nil && e.Type == record.RunEnded {
		*end = e
		return
	}
	a.Console.Event(e)
}

func (a applying) run(ctx context.Context, p plan.Planned, call *runner.Call) record.Run {
	run := runner.Run(ctx, p.Plan, p.Site, call)
	end := a.ends[p.ID]
	if end == nil {
		return run
	}
	if run.Passed() && (run.HasChanges() || run.Result.HasMoreThanFiles() || run.Outputs.CanBeApplied()) {
		run, _ = a.apply(ctx, p.Site, run)
	}
	end.Record = &run
	a.Console.Event(*end)
	return run
}
