package task

import (
	"cmp"
	"context"
	"slices"

	"devtask/internal/proc"
	"devtask/task/internal/live"
	"devtask/task/record"
	"devtask/task/stage"
)

// PaneConsole is a console that shows a stage's terminal, and types to it, through a Feed.
// With one, an interactive or found stage gets a terminal of its own and never borrows.
type PaneConsole interface {
	Console
	// HasPanes is asked after Begin.
	HasPanes() bool
}

// Feed is a viewer's end of a live run, in whichever process that is. A viewer that is slow
// skips to the latest state, and no method waits for the run.
type Feed interface {
	// Changed gets a value after any change, and Done is closed after the last.
	Changed() <-chan struct{}
	Done() <-chan struct{}
	Run() record.Run
	// Progress is the line of the step that is under way, if it has one.
	Progress() string
	// Screen is nil unless the stage is running and takes keys.
	Screen(stage string) *stage.Screen

	// Type and Paste report false if the input cannot be queued.
	Type(stage string, keys []byte) bool
	Paste(stage string, text []byte) bool
	// Resize gives a stage's terminal a size. Of several viewers, the last has its way.
	Resize(stage string, columns, rows int)
	// Cancel acts as Ctrl-C on the run, and Hurry as a second one.
	Cancel()
	Hurry()
	// Close leaves the run to go on.
	Close()
}

// InputDropped is a feed's Progress once something that was typed is lost.
const InputDropped = live.InputDropped

// Detaching says how to start a detached call. The zero value will do.
type Detaching struct {
	// Columns and Rows are the size that the stages' terminals start with.
	Columns, Rows int
	// Note gets the messages about the call, until Detach returns.
	Note func(string)
}

// Detach starts jobs in a copy of this program, which goes on without a terminal. It returns
// their records once the bases are fixed. One that has failed by then is over.
func (e *Engine) Detach(ctx context.Context, jobs []Job, how Detaching) ([]record.Run, error) {
	if how.Note == nil {
		how.Note = func(string) {}
	}
	plans := plansOf(jobs)
	for i, p := range plans {
		plans[i].Detached = true
		if p.Provided.IsPiped && slices.ContainsFunc(p.Stages(), p.TakesKeys) {
			how.Note("A detached interactive stage reads a terminal of its own, and not this stdin. " +
				"To type lines to it: … | devtask runs attach " + string(p.ID))
		}
	}
	size := proc.Size{Columns: cmp.Or(how.Columns, 100), Rows: cmp.Or(how.Rows, 30)}
	return live.Detach(ctx, e.site(), plans, size, how.Note)
}

// FindLive is the run that a name or the start of an id means, also one that waits for its turn.
func (e *Engine) FindLive(prefix string) (record.ID, error) { return live.Find(e.site(), prefix) }

// LatestLive is the newest run of this checkout that waits for an answer, or else is live, or else the latest.
func (e *Engine) LatestLive() (record.ID, error) { return live.Latest(e.site()) }

// Attach follows a run of any process. The feed of one that is over has only its record.
func (e *Engine) Attach(ctx context.Context, id record.ID) (Feed, error) {
	return feedOf(live.Attach(ctx, e.site(), id))
}

// AttachOwn is Attach for a run that was started with a control, once its console has heard
// of it.
func (e *Engine) AttachOwn(ctx context.Context, control *Control, id record.ID) (Feed, error) {
	return feedOf(control.inner.Attach(ctx, e.site(), id))
}

func feedOf(f *live.Feed, err error) (Feed, error) {
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Stop acts as Ctrl-C on a run of any process, and returns once it is saved and torn down.
// When hurry closes, the grace period ends; it may be nil.
func (e *Engine) Stop(ctx context.Context, id record.ID, hurry <-chan struct{}) (record.Run, error) {
	return live.Stop(ctx, e.site(), id, hurry)
}
