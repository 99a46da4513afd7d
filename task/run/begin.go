package run

import (
	"context"
	"time"

	"devtask/internal/disk"
	"devtask/task/memo"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote/client"
	"devtask/task/run/inputs"
	"devtask/task/run/runstate"
	"devtask/worktree"
)

// run holds what the steps of one run share.
type run struct {
	inputs.Inputs
	call *Call
	feed *runstate.Feed
	// lease is set by begin.
	lease *worktree.Lease
	// interrupt acts like Ctrl-C, on this run alone.
	interrupt context.CancelCauseFunc
	// hurry is closed by a second Ctrl-C.
	hurry <-chan struct{}
	// mustScan is set once the watcher has missed a change in the checkout.
	mustScan bool
	// reservation is set for a remote run.
	reservation *client.Reservation
}

func newRun(
	ctx context.Context, p plan.Plan, proj *project.Project, call *Call, interrupt context.CancelCauseFunc,
) *run {
	r := &run{
		Inputs: inputs.Of(p, proj), call: call, interrupt: interrupt, hurry: call.hurryOf(p.ID),
		feed: runstate.NewFeed(p.Record(), proj.Store,
			func(e record.Event) { call.console.Show(EventUpdate(e)) },
			func(id record.ID, line string) { call.console.Show(ProgressUpdate(id, line)) }),
	}
	if call.Apply != nil {
		r.feed.Apply = func(saved record.Run) record.Run { return call.Apply(ctx, p, proj, saved) }
	}
	return r
}

func (r *run) newMemo(b base) *memo.Memo {
	return &memo.Memo{
		Inputs: r.Inputs, Feed: r.feed, Repo: b.repo, Base: b.commit, Hurry: r.hurry, AskClient: r.call.AskClient,
	}
}

// begin takes the lease and stores the first record, in that order: a record
// that says "running" always has a lease for a sweep to find.
func (r *run) begin(ctx context.Context) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	first := r.feed.State()
	first.StartedAt = time.Now().UTC()
	first.Dir = r.Project.Store.RunDir(r.Plan.ID, r.Plan.Outputs.Dir)
	lease := worktree.Lease{Run: string(r.Plan.ID), Dir: first.Dir, Root: r.Plan.Tree.Root, Repo: r.Plan.Place.Repo}
	if r.Plan.Runner != nil {
		lease.Root = "" // a remote run has no local worktree
	}
	if _, err = disk.MakeArea(string(r.Project.Home)); err != nil {
		return runstate.CannotRecord(err)
	}
	if r.lease, err = worktree.Acquire(r.Project.Home, lease); err != nil {
		return runstate.CannotRecord(err)
	}
	if err = r.feed.Start(first); err != nil {
		r.lease.Release()
		return runstate.CannotRecord(err)
	}
	return nil
}
