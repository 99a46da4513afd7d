// Package live is the owner of a call: it runs the call's plans side by side, lets the
// user step in, and plans them anew for each round of --watch.
package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"devtask/internal/socket"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/task/sweep"
)

// Console is whoever watches a call. Its methods are called from many goroutines, and
// must not block for long.
type Console interface {
	run.Console
	// Begin announces the runs that are about to start.
	Begin([]plan.Planned)
	// Note is a message about the call, and not about one of its runs.
	Note(message string)
	// Idle says that a round of --watch is over, and the next waits for a save.
	Idle()
	// HasPanes is asked after Begin. If so, a stage that takes input gets a terminal of its own.
	HasPanes() bool
}

var errFailFast = errors.New("another task failed")

// Run returns the plans' records, in the same order. When it returns, every result is
// saved and every worktree torn down, also after ctx was cancelled.
func Run(
	ctx context.Context, proj *project.Project, planned []plan.Planned,
	console Console, control *Control, apply Applier,
) []record.Run {
	plans := make([]plan.Plan, len(planned))
	for i, p := range planned {
		plans[i] = p.Plan
		for _, id := range p.Needs() {
			release := proj.Store.Use(id)
			defer release()
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	contexts, forget := control.track(ctx, plans)
	defer forget()
	console = hubConsole{console, &control.hub}
	console.Begin(planned)
	noteServers(planned, console)
	stopListening, err := listen(proj, plans, control)
	defer stopListening()
	if err != nil && console.HasPanes() {
		console.Note(fmt.Sprintf("attach and stop cannot reach this run: %v.", err))
	}
	noteAll := func(notes []string) {
		for _, note := range notes {
			console.Note(note)
		}
	}
	call := run.NewCall(ctx, console, control.hurryOf)
	call.Apply = apply.ifAsked
	if console.HasPanes() {
		call.Panes = &control.hub
	}
	call.Expect(planned)
	defer call.Wait()
	defer stop(nil)

	var chores sync.WaitGroup
	if slices.ContainsFunc(planned, isIsolated) && proj.Repo != nil {
		chores.Go(func() { _, _ = proj.Repo.GitConfig() }) // the runs will ask for it, and hear of an error
	}
	noteAll(sweep.RecoverOrphans(ctx, proj).Notes())
	chores.Go(func() {
		socket.Tidy(proj.Home.Path(socketsName))
		noteAll(sweep.Beside(ctx, proj, plans))
	})

	settings := proj.Settings()
	runs := sideBySide(contexts, planned, widthsOf(proj, planned), console, control.cancel, func(i int) record.Run {
		run := run.Run(contexts[i], planned[i].Plan, planned[i].Project, call)
		control.hub.over(run.ID)
		if settings.FailFast && run.Status != record.Pass && run.Status != record.Interrupted {
			stop(errFailFast)
		}
		return run
	})
	noteAll(call.Disconnect())
	chores.Wait()
	noteAll(sweep.After(ctx, proj, plans, runs))
	return runs
}

func isIsolated(p plan.Planned) bool { return p.Place.Isolated }
