// Package live is the owner of a call: it runs the call's plans side by side, lets the
// user step in, and plans them anew for each round of --watch.
package live

import (
	"context"
	"errors"
	"slices"
	"sync"

	"devtask/task/internal/plan"
	"devtask/task/internal/runner"
	"devtask/task/internal/site"
	"devtask/task/internal/upkeep"
	"devtask/task/record"
)

// Console is whoever watches a call. Its methods are called from many goroutines, and
// must not block for long.
type Console interface {
	runner.Console
	// Begin announces the runs that are about to start.
	Begin([]plan.Planned)
	// Note is a message about the call, and not about one of its runs.
	Note(message string)
	// Idle says that a round of --watch is over, and the next waits for a save.
	Idle()
}

var errFailFast = errors.New("another task failed")

// Run returns the plans' records, in the same order. When it returns, every result is
// saved and every worktree torn down, also after ctx was cancelled.
func Run(
	ctx context.Context, s *site.Site, planned []plan.Planned, console Console, control *Control, apply Applier,
) []record.Run {
	console.Begin(planned)
	noteServers(planned, console)
	noteAll := func(notes []string) {
		for _, note := range notes {
			console.Note(note)
		}
	}
	plans := make([]plan.Plan, len(planned))
	for i, p := range planned {
		plans[i] = p.Plan
		for _, id := range p.Needs() {
			release := s.Store.Use(id)
			defer release()
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	home := newApplying(console, planned, apply)
	call := runner.NewCall(ctx, home, control.hurry)
	defer call.Wait()
	defer stop(nil)

	var chores sync.WaitGroup
	isIsolated := slices.ContainsFunc(plans, func(p plan.Plan) bool { return p.Place.Isolated })
	if isIsolated && s.Repo != nil {
		chores.Go(func() { _, _ = s.Repo.GitConfig() }) // the runs will ask for it, and hear of an error
	}
	noteAll(upkeep.RecoverOrphans(ctx, s).Notes())
	chores.Go(func() { noteAll(upkeep.Beside(ctx, s, plans)) })

	settings := s.Settings()
	width := settings.Jobs
	if !isIsolated {
		width = 1
	}
	runs := sideBySide(ctx, planned, width, control, func(ctx context.Context, p plan.Planned) record.Run {
		run := home.run(ctx, p, call)
		if settings.FailFast && run.Status != record.Pass && run.Status != record.Interrupted {
			stop(errFailFast)
		}
		return run
	})
	chores.Wait()
	noteAll(upkeep.After(ctx, s, plans, runs))
	return runs
}

// sideBySide starts the plans in their order, width at a time. One can be cancelled
// while it still waits.
func sideBySide(
	ctx context.Context, planned []plan.Planned, width int, control *Control,
	run func(context.Context, plan.Planned) record.Run,
) []record.Run {
	contexts := make([]context.Context, len(planned))
	for i, p := range planned {
		var forget func()
		contexts[i], forget = control.track(ctx, p.ID)
		defer forget()
	}
	runs := make([]record.Run, len(planned))
	slots := make(chan struct{}, width)
	var group sync.WaitGroup
	for i, p := range planned {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			runs[i] = run(contexts[i], p)
		})
	}
	group.Wait()
	return runs
}
