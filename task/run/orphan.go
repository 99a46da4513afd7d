package run

import (
	"context"
	"time"

	"devtask/task/history"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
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
	f := reopenFeed(o.Record, store)
	left := processes{lease: o.Lease, grace: o.Grace, closeLogs: o.sealLogs}
	orphaned := outcome{status: record.Orphaned}
	if o.Tree == nil {
		return end(f, o.Lease, finishInPlace(f, orphaned, left, ""))
	}
	return end(f, o.Lease, finish(ctx, f, orphaned, remains{
		processes: left, repo: o.Repo, tree: o.Tree, guards: plan.GuardsOf(o.Record),
		noteBase: func(_ *feed, o outcome) outcome { return o },
	}))
}

func (o Orphan) sealLogs() {
	for _, s := range o.Record.AllStages() {
		if s.Log != "" {
			_ = stage.Seal(s.Log) // unsealed, it can still be read
		}
	}
}
