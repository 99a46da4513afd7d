// Package live is the owner of a call: it runs the call's plans side by side, lets the
// user step in, and plans them anew for each round of --watch.
package live

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"devtask/config"
	"devtask/internal/socket"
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
	// HasPanes is asked after Begin. If so, a stage that takes input gets a terminal of its own.
	HasPanes() bool
}

var errFailFast = errors.New("another task failed")

// Run returns the plans' records, in the same order. When it returns, every result is
// saved and every worktree torn down, also after ctx was cancelled.
func Run(
	ctx context.Context, s *site.Site, planned []plan.Planned, console Console, control *Control, apply Applier,
) []record.Run {
	plans := make([]plan.Plan, len(planned))
	for i, p := range planned {
		plans[i] = p.Plan
		for _, id := range p.Needs() {
			release := s.Store.Use(id)
			defer release()
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	contexts, forget := control.track(ctx, plans)
	defer forget()
	console = hubConsole{console, &control.hub}
	console.Begin(planned)
	noteServers(planned, console)
	stopListening, err := listen(s, plans, control)
	defer stopListening()
	if err != nil && console.HasPanes() {
		console.Note(fmt.Sprintf("attach and stop cannot reach this run: %v.", err))
	}
	noteAll := func(notes []string) {
		for _, note := range notes {
			console.Note(note)
		}
	}
	home := newApplying(console, planned, apply)
	call := runner.NewCall(ctx, home, control.hurryOf)
	if console.HasPanes() {
		call.Panes = &control.hub
	}
	call.Expect(planned)
	defer call.Wait()
	defer stop(nil)

	var chores sync.WaitGroup
	if slices.ContainsFunc(planned, isIsolated) && s.Repo != nil {
		chores.Go(func() { _, _ = s.Repo.GitConfig() }) // the runs will ask for it, and hear of an error
	}
	noteAll(upkeep.RecoverOrphans(ctx, s).Notes())
	chores.Go(func() {
		socket.Tidy(s.Home.Path(socketsName))
		noteAll(upkeep.Beside(ctx, s, plans))
	})

	settings := s.Settings()
	runs := sideBySide(contexts, planned, widthsOf(s, planned), console, func(i int) record.Run {
		run := home.run(contexts[i], planned[i], call)
		control.hub.over(run.ID)
		if settings.FailFast && run.Status != record.Pass && run.Status != record.Interrupted {
			stop(errFailFast)
		}
		return run
	})
	noteAll(call.Disconnect())
	chores.Wait()
	noteAll(upkeep.After(ctx, s, plans, runs))
	return runs
}

func isIsolated(p plan.Planned) bool { return p.Place.Isolated }

// lane is the runs that take turns: those of this machine, or of one runner.
type lane string

func laneOf(p plan.Planned) lane {
	if p.Runner == nil {
		return ""
	}
	return lane(p.Runner.Name)
}

// widthsOf is how many runs of a call go at once, in each lane.
func widthsOf(s *site.Site, planned []plan.Planned) map[lane]int {
	widths := map[lane]int{"": 1}
	for _, p := range planned {
		if p.Runner != nil {
			widths[laneOf(p)] = p.Runner.Jobs
		} else if p.Place.Isolated {
			widths[""] = s.Settings().Jobs
		}
	}
	return widths
}

// needsSlot is false for a run that mostly waits for its user, while the width is only the
// count of processors.
func needsSlot(p plan.Planned, console Console) bool {
	isInteractive := slices.ContainsFunc(p.Stages(), func(s config.Stage) bool { return s.Interactive })
	isDefault := p.Site.Settings().Jobs == runtime.NumCPU() && p.Site.Flags["jobs"] == ""
	return !isInteractive || !isDefault || !console.HasPanes() || !p.Place.Isolated || p.Kind == record.KindEach ||
		p.Runner != nil
}

// sideBySide starts the plans of each lane in their order, so many at a time. One that is cancelled while
// it waits ends at once.
func sideBySide(
	contexts []context.Context,
	planned []plan.Planned,
	widths map[lane]int,
	console Console,
	run func(i int) record.Run,
) []record.Run {
	runs := make([]record.Run, len(planned))
	var group sync.WaitGroup
	// Each waits for its turn until the one before it has a slot, or has given up.
	slotsOf, turns := map[lane]chan struct{}{}, map[lane]chan struct{}{}
	for l, width := range widths {
		slotsOf[l], turns[l] = make(chan struct{}, width), make(chan struct{})
		close(turns[l])
	}
	for i, p := range planned {
		slots, mine, next := slotsOf[laneOf(p)], turns[laneOf(p)], make(chan struct{})
		turns[laneOf(p)] = next
		group.Go(func() {
			cancelled := contexts[i].Done()
			select {
			case <-mine:
			case <-cancelled:
				runs[i] = run(i)
				<-mine
				close(next)
				return
			}
			if needsSlot(p, console) {
				select {
				case slots <- struct{}{}:
					defer func() { <-slots }()
				case <-cancelled:
				}
			}
			close(next)
			runs[i] = run(i)
		})
	}
	group.Wait()
	return runs
}
