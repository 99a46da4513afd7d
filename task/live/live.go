// Package live runs the plans of a call side by side, and lets other processes follow, type to and
// stop its runs. The process that does so is the call's owner: the user's own devtask, or a copy of
// it that can outlive the terminal.
//
// Start with Run. Watch repeats that after each save, start.go and owner.go move it into a copy, and
// protocol.go has all the messages between an owner and other processes.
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

// Applier applies a run that has passed to the checkout. It returns the record as it is then, and the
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

var errFailFast = errors.New("another task failed")

// Run returns the plans' records, in the same order. When it returns, every result is
// saved and every worktree torn down, also after ctx was cancelled.
func Run(
	ctx context.Context, proj *project.Project, planned []plan.Planned,
	console run.Console, control *Control, apply Applier,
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
	console = tee{console, control.publish}
	contexts := control.track(ctx, plans, console)
	hasPanes := control.HasPanes && !isInspection(planned)
	if len(planned) > 0 {
		console.Show(run.Update{Plans: planned})
	}
	stopListening, err := listen(proj, plans, control)
	defer stopListening()
	if err != nil && hasPanes {
		showNotes(console, fmt.Sprintf("attach and stop cannot reach this run: %v.", err))
	}
	call := run.NewCall(ctx, console, control.hurryOf)
	call.Apply, call.OfferDiff = apply.ifAsked, control.offerDiff
	if hasPanes {
		call.Panes = panes{control, console}
	}
	runners := call.PrepareRunners(planned)
	defer call.Wait()
	defer stop(nil)

	var maintenance sync.WaitGroup
	if slices.ContainsFunc(planned, isIsolated) && proj.Repo != nil {
		maintenance.Go(func() { _, _ = proj.Repo.GitConfig() }) // the runs will ask for it, and report an error
	}
	showNotes(console, sweep.RecoverOrphans(ctx, proj).Notes()...)
	maintenance.Go(func() {
		socket.Tidy(proj.Home.Path(socketsDir))
		showNotes(console, sweep.PruneDuring(ctx, proj, plans)...)
	})

	settings := proj.Settings()
	runs := sideBySide(contexts, planned, slotsFor(proj, planned), hasPanes, control.cancel, func(i int) record.Run {
		run := run.Run(contexts[i], planned[i].Plan, planned[i].Project, call)
		control.finish(run.ID)
		if settings.FailFast && run.Status != record.Pass && run.Status != record.Interrupted {
			stop(errFailFast)
		}
		return run
	})
	showNotes(console, runners.Close()...)
	maintenance.Wait()
	showNotes(console, sweep.PruneAfter(ctx, proj, plans, runs)...)
	return runs
}

func isIsolated(p plan.Planned) bool { return p.Place.Isolated }

// isInspection reports whether a call is a shell, which gets the whole terminal and no pane.
func isInspection(planned []plan.Planned) bool {
	return len(planned) > 0 && planned[0].Kind == record.KindInspect
}

func showNotes(console run.Console, notes ...string) {
	for _, note := range notes {
		console.Show(run.Update{Note: note})
	}
}

// tee is a console whose updates go to a function first.
type tee struct {
	run.Console
	also func(run.Update)
}

func (t tee) Show(u run.Update) {
	t.also(u)
	t.Console.Show(u)
}
