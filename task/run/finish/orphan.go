package finish

import (
	"context"
	"time"

	"devtask/task/history"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run/runstate"
	"devtask/task/stage"
	"devtask/worktree"
)

// Orphan is what a sweep finds of a run whose owner has died.
type Orphan struct {
	Record record.Run
	Lease  *worktree.Lease
	// Repo and Tree are set if the run had a worktree.
	Repo *project.Repo
	Tree *worktree.Tree
	// Grace is how long its processes get to end.
	Grace time.Duration
}

// Finish does what the owner would have done, and stores the record.
func (o Orphan) Finish(ctx context.Context, store history.Store) record.Run {
	f := runstate.ReopenFeed(o.Record, store)
	left := Processes{Lease: o.Lease, Grace: o.Grace, CloseLogs: o.sealLogs}
	orphaned := runstate.Outcome{Status: record.Orphaned}
	if o.Tree == nil {
		return End(f, o.Lease, InPlace(f, orphaned, left, ""))
	}
	return End(f, o.Lease, InWorktree(ctx, f, orphaned, Worktree{
		Processes: left, Repo: o.Repo, Tree: o.Tree, Guards: plan.GuardsOf(o.Record),
		AddBaseInfo: func(o runstate.Outcome) runstate.Outcome { return o },
	}))
}

func (o Orphan) sealLogs() {
	for _, s := range o.Record.AllStages() {
		if s.Log != "" {
			_ = stage.Seal(s.Log) // unsealed, it can still be read
		}
	}
}
