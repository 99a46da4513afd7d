package task

import (
	"cmp"
	"context"
	"slices"

	"devtask/internal/proc"
	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/record"
)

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

// FindLive is the run that a name or the start of an id means, also one that waits for its turn.
func (e *Engine) FindLive(prefix string) (record.ID, error) { return live.Find(e.Project, prefix) }

// LatestLive is the newest run of this checkout that waits for an answer, or else is live, or else the latest.
func (e *Engine) LatestLive() (record.ID, error) { return live.Latest(e.Project) }

// Attach follows a run of any process. The feed of one that is over has only its record.
func (e *Engine) Attach(ctx context.Context, id record.ID) (*live.Feed, error) {
	return live.Attach(ctx, e.Project, id)
}

// Stop acts as Ctrl-C on a run of any process, and returns once it is saved and torn down.
// When hurry closes, the grace period ends; it may be nil.
func (e *Engine) Stop(ctx context.Context, id record.ID, hurry <-chan struct{}) (record.Run, error) {
	return live.Stop(ctx, e.Project, id, hurry)
}
