package task

import (
	"context"
	"errors"
	"slices"
	stdsync "sync"
	"syscall"

	"devtask/internal/proc"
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

// Control lets the user step in while jobs run.
type Control struct {
	hurry   chan struct{}
	once    stdsync.Once
	mu      stdsync.Mutex
	cancels map[record.ID]context.CancelCauseFunc
}

// NewControl returns a control for one call.
func NewControl() *Control {
	return &Control{hurry: make(chan struct{}), cancels: map[record.ID]context.CancelCauseFunc{}}
}

// Hurry ends every grace period. Saving is not cut short.
func (c *Control) Hurry() { c.once.Do(func() { close(c.hurry) }) }

// Cancel interrupts one run, as Ctrl-C does all.
func (c *Control) Cancel(run record.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.cancels[run]; cancel != nil {
		cancel(proc.Interrupt{Signal: syscall.SIGINT})
	}
}

func (c *Control) track(ctx context.Context, run record.ID) (tracked context.Context, forget func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tracked, cancel := context.WithCancelCause(ctx)
	c.cancels[run] = cancel
	return tracked, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.cancels, run)
		cancel(nil)
	}
}

// batch is what the runs of one call share.
type batch struct {
	console  Console
	control  *Control
	keyboard chan struct{}
	bases    *bases
	// inPlace lets one run at a time use the checkout.
	inPlace stdsync.Mutex
}

var errFailFast = errors.New("another task failed")

// Run runs jobs side by side, and returns their records in the same order. When
// it returns, every result is saved and every worktree torn down, also after ctx
// was cancelled.
func (e *Engine) Run(ctx context.Context, jobs []Job, console Console, control *Control) []record.Run {
	console.Begin(jobs)
	ctx, stop := context.WithCancelCause(ctx)
	b := &batch{console: console, control: control, keyboard: make(chan struct{}, 1), bases: newBases(ctx)}
	defer b.bases.wait()
	defer stop(nil)

	for _, job := range jobs {
		for _, id := range job.sources() {
			defer e.store.Use(id)()
		}
	}
	for _, note := range e.recoverOrphans(ctx).Notes() {
		console.Note(note)
	}
	settings := e.Settings()
	var chores stdsync.WaitGroup
	chores.Go(func() { e.housekeep(ctx, jobs, settings, console.Note) })

	runs := make([]record.Run, len(jobs))
	width := settings.Jobs
	if !slices.ContainsFunc(jobs, func(j Job) bool { return j.Record.Isolated }) {
		width = 1
	}
	contexts := make([]context.Context, len(jobs))
	for i := range jobs {
		var forget func()
		contexts[i], forget = control.track(ctx, jobs[i].Record.ID)
		defer forget()
	}
	slots := make(chan struct{}, width)
	var group stdsync.WaitGroup
	for i := range jobs {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			runs[i] = b.newRun(jobs[i]).live(contexts[i])
			if settings.FailFast && runs[i].Status != record.Pass && runs[i].Status != record.Interrupted {
				stop(errFailFast)
			}
		})
	}
	group.Wait()
	chores.Wait()
	e.pruneIfGrown(ctx, runs, settings, console.Note)
	return runs
}

// Call is something that runs jobs, with whatever display it is given.
type Call func(context.Context, Console, *Control) ([]record.Run, error)

// CallOf is the call that runs jobs which are already planned.
func (e *Engine) CallOf(jobs ...Job) Call {
	return func(ctx context.Context, console Console, control *Control) ([]record.Run, error) {
		return e.Run(ctx, jobs, console, control), nil
	}
}
