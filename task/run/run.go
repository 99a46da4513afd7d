// Package run takes one run from its plan to its record. This file has the steps in order, and each is a call
// into the file or the package that is named after it.
package run

import (
	"cmp"
	"context"
	"time"

	"devtask/internal/disk"
	"devtask/task/memo"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote/client"
	"devtask/task/run/finish"
	"devtask/task/run/guard"
	"devtask/task/run/inputs"
	"devtask/task/run/outputs"
	"devtask/task/run/runstate"
	"devtask/worktree"
)

// run holds what the steps of one run share.
type run struct {
	inputs.Inputs
	call *Call
	feed *runstate.Feed
	// interrupt acts like Ctrl-C, on this run alone.
	interrupt context.CancelCauseFunc
	// hurry is closed by a second Ctrl-C.
	hurry <-chan struct{}
	// slot is set for a remote run.
	slot *client.Slot
}

// Run carries out a plan. When it returns, the result is saved and the worktree torn
// down, also after ctx was cancelled.
func Run(ctx context.Context, p plan.Plan, proj *project.Project, call *Call) record.Run {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	r := run{
		Inputs: inputs.Of(p, proj), call: call, interrupt: interrupt, hurry: call.hurryOf(p.ID),
		feed: runstate.NewFeed(p.Record(), proj.Store,
			func(e record.Event) { call.console.Show(EventUpdate(e)) },
			func(id record.ID, line string) { call.console.Show(ProgressUpdate(id, line)) }),
	}
	if call.Apply != nil {
		r.feed.Apply = func(saved record.Run) record.Run { return call.Apply(ctx, p, proj, saved) }
	}
	steps := r.inWorktree
	if !p.Place.Isolated {
		select {
		case call.checkout <- struct{}{}:
			defer func() { <-call.checkout }()
		case <-ctx.Done(): // begin fails
		}
		steps = r.inPlace
	} else if p.Runner != nil {
		r.slot = call.runners.SlotFor(p)
		defer r.slot.Release()
		steps = r.onRunner
	}

	lease, err := runstate.Catching(func() (*worktree.Lease, error) { return r.begin(ctx) })
	if err != nil {
		return r.feed.End(r.feed.Verdict(ctx, err))
	}
	result, err := runstate.Catching(func() (runstate.Outcome, error) {
		if guardErr := guard.Check(ctx, p); guardErr != nil {
			return runstate.Outcome{}, guardErr
		}
		return steps(ctx, lease)
	})
	if err != nil {
		result = r.feed.Verdict(ctx, err)
	}
	return finish.End(r.feed, lease, result)
}

// inWorktree returns an error only while there is nothing to save.
func (r run) inWorktree(ctx context.Context, lease *worktree.Lease) (runstate.Outcome, error) {
	trees := treeMaker{r.Inputs, r.feed, lease}
	slot := trees.reserveEarly(ctx)
	defer slot.Release()
	base, err := baseFinder{r.Inputs, r.feed, r.call}.resolve(ctx)
	if err != nil {
		return runstate.Outcome{}, err
	}
	passes := r.newMemo(base)
	if r.Plan.Memo.Remember {
		base.startCounting() // a hit ends the run before any checkout
		passes.ComputeKey(ctx)
	}
	if hit := passes.Recall(ctx); hit != nil {
		return base.addInfo(hit.Replay()), nil
	}
	tree, err := trees.checkOut(ctx, slot, base)
	if err != nil {
		return base.addInfo(r.feed.Verdict(ctx, err)), nil
	}

	// From here on, every return goes through the package finish.
	work := &workspace{Inputs: r.Inputs, feed: r.feed, repo: base.repo, tree: tree}
	host := r.newHost(lease, placeIn(r.Inputs, tree))
	defer host.release()
	left := finish.Worktree{
		Processes: host.processes(lease), Repo: base.repo, Tree: tree, Guards: r.Plan.Guards, Reusable: true,
		Wanted: outputs.WantedBy(r.Inputs), CommitOnly: r.Plan.Place.IsRemote, AddBaseInfo: base.addInfo,
	}
	if tree.Refusal != nil {
		return finish.Unused(r.feed, r.feed.Verdict(ctx, cmp.Or(refusalOf(tree.Refusal), tree.Refusal)), left), nil
	}
	if hit := passes.RecallInTree(ctx, tree, base.work); hit != nil {
		return finishHit(ctx, hit, work, left), nil
	}
	err = runstate.Catch(func() error {
		if populateErr := work.populate(ctx); populateErr != nil {
			return populateErr
		}
		passes.ConfirmKey(ctx)
		return work.runStages(ctx, host)
	})
	return finish.InWorktree(ctx, r.feed, passes.AddKey(r.feed.Verdict(ctx, err), tree), left), nil
}

// finishHit writes the files of a remembered pass, if it has any, in place of running the stages.
func finishHit(ctx context.Context, hit *memo.Hit, work *workspace, left finish.Worktree) runstate.Outcome {
	if !hit.HasFiles() {
		return finish.Unused(work.feed, hit.Replay(), left)
	}
	err := runstate.Catch(func() error {
		if err := work.populate(ctx); err != nil {
			return err
		}
		return hit.Restore(ctx, work.tree)
	})
	if err != nil {
		return finish.InWorktree(ctx, work.feed, work.feed.Verdict(ctx, err), left)
	}
	return finish.InWorktree(ctx, work.feed, hit.Replay(), left)
}

func (r run) inPlace(ctx context.Context, lease *worktree.Lease) (runstate.Outcome, error) {
	if err := pull(ctx, r.Inputs, r.feed); err != nil {
		return runstate.Outcome{}, err
	}
	host := r.newHost(lease, placeInCheckout(r.Inputs))
	defer host.release()
	err := runstate.Catch(func() error {
		if err := host.open(ctx); err != nil {
			return err
		}
		return host.runPhases(ctx, func([]string) *record.Problem { return nil })
	})
	return finish.InPlace(r.feed, r.feed.Verdict(ctx, err), host.processes(lease), r.Plan.Place.Dir), nil
}

// onRunner finds the base here. The worker then goes through inWorktree, and the client saves its result here.
func (r run) onRunner(ctx context.Context, _ *worktree.Lease) (runstate.Outcome, error) {
	base, err := baseFinder{r.Inputs, r.feed, r.call}.resolve(ctx)
	if err != nil {
		return runstate.Outcome{}, err
	}
	base.startCounting()
	o, err := client.Run{
		Inputs: r.Inputs, Feed: r.feed, Memo: r.newMemo(base), Slot: r.slot,
		Repo: base.repo, Base: base.commit, IsSnapshot: base.snapshot,
		Streams: r.call.console.Streams, Borrow: r.call.console.Borrow,
		Panes: r.call.Panes, Keyboard: r.call.keyboard, Hurry: r.hurry, OfferDiff: r.call.OfferDiff,
	}.Execute(ctx)
	if err != nil {
		return runstate.Outcome{}, err
	}
	return base.addInfo(o), nil
}

func (r run) newMemo(b base) *memo.Memo {
	return &memo.Memo{
		Inputs: r.Inputs, Feed: r.feed, Repo: b.repo, Base: b.commit, Hurry: r.hurry, AskClient: r.call.AskClient,
	}
}

// begin takes the lease and stores the first record, in that order: a record
// that says "running" always has a lease for a sweep to find.
func (r run) begin(ctx context.Context) (*worktree.Lease, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	first := r.feed.State()
	first.StartedAt = time.Now().UTC()
	first.Dir = r.Project.Store.RunDir(r.Plan.ID, r.Plan.Outputs.Dir)
	lease, err := r.takeLease(first.Dir)
	if err != nil {
		return nil, runstate.CannotRecord(err)
	}
	if err = r.feed.Start(first); err != nil {
		lease.Release()
		return nil, runstate.CannotRecord(err)
	}
	return lease, nil
}

func (r run) takeLease(dir string) (*worktree.Lease, error) {
	if _, err := disk.MakeArea(string(r.Project.Home)); err != nil {
		return nil, err
	}
	lease := worktree.Lease{Run: string(r.Plan.ID), Dir: dir, Root: r.Plan.Tree.Root, Repo: r.Plan.Place.Repo}
	if r.Plan.Runner != nil {
		lease.Root = "" // it has no slot here
	}
	return worktree.Acquire(r.Project.Home, lease)
}
