// Package run takes one run from its plan to its record. This file has the steps in order, and each is a call
// into the file or the package that is named after it.
//
// The state that the steps share is in runstate, and what they read from the user's machine in inputs.
package run

import (
	"cmp"
	"context"
	"errors"

	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote/client"
	"devtask/task/run/finish"
	"devtask/task/run/guard"
	"devtask/task/run/outputs"
	"devtask/task/run/runstate"
	"devtask/worktree"
)

// Run carries out a plan. When it returns, the result is saved and the worktree torn
// down, also after ctx was cancelled.
func Run(ctx context.Context, p plan.Plan, proj *project.Project, call *Call) record.Run {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	r := newRun(ctx, p, proj, call, interrupt)
	steps := r.inWorktree
	if !p.Place.Isolated {
		if !p.Place.IsShared {
			defer call.lockCheckout(ctx)() // if ctx ends first, begin fails
		}
		steps = r.inPlace
	} else if p.Runner != nil {
		r.reservation = call.runners.Reserve(p)
		defer r.reservation.Release()
		steps = r.onRunner
	}

	if err := runstate.Catch(func() error { return r.begin(ctx) }); err != nil {
		return r.feed.End(r.feed.Verdict(ctx, err))
	}
	var result runstate.Outcome
	err := runstate.Catch(func() (err error) {
		if err = guard.Check(ctx, p); err == nil {
			result, err = steps(ctx)
		}
		return err
	})
	if err != nil {
		result = r.feed.Verdict(ctx, err)
	}
	return finish.End(r.feed, r.lease, result)
}

// inWorktree runs the task in a worktree. It returns an error only while there is nothing to save.
func (r *run) inWorktree(ctx context.Context) (runstate.Outcome, error) {
	trees := treeMaker{r.Inputs, r.feed, r.lease}
	slot := trees.reserveEarly(ctx)
	defer slot.Release()
	base, err := baseFinder{r.Inputs, r.feed, r.call, r.mustScan}.resolve(ctx)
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
	host := r.newHost(tree)
	defer host.release()
	left := finish.Worktree{
		Processes: host.processes(r.lease), Repo: base.repo, Tree: tree, Guards: r.Plan.Guards, Reusable: true,
		Wanted: outputs.WantedBy(r.Inputs), CommitOnly: r.Plan.Place.IsRemote, AddBaseInfo: base.addInfo,
	}
	if errors.Is(tree.Refusal, worktree.ErrStaleSnapshot) {
		r.mustScan = true
		finish.Unused(r.feed, runstate.Outcome{}, left)
		return r.inWorktree(ctx)
	}
	if tree.Refusal != nil {
		return finish.Unused(r.feed, r.feed.Verdict(ctx, cmp.Or(refusalOf(tree.Refusal), tree.Refusal)), left), nil
	}
	if hit := passes.RecallInTree(ctx, tree, base.work); hit != nil {
		return work.finishHit(ctx, hit, left), nil
	}
	err = runstate.Catch(func() error {
		if populateErr := work.populate(ctx); populateErr != nil {
			return populateErr
		}
		passes.ConfirmKey(ctx)
		stopFollowing, followErr := work.followSaves(ctx, base.work)
		if followErr != nil {
			return followErr
		}
		defer stopFollowing()
		return work.runStages(ctx, host)
	})
	return finish.InWorktree(ctx, r.feed, passes.AddKey(r.feed.Verdict(ctx, err), tree), left), nil
}

// inPlace runs the task in the user's checkout, or in the worktree of the run that called it.
func (r *run) inPlace(ctx context.Context) (runstate.Outcome, error) {
	unlock := func() {}
	if r.Plan.Place.IsShared { // two pulls at once would fail on git's locks
		unlock = r.call.lockCheckout(ctx)
	}
	err := pull(ctx, r.Inputs, r.feed)
	if unlock(); err != nil {
		return runstate.Outcome{}, err
	}
	host := r.newHost(nil)
	defer host.release()
	err = runstate.Catch(func() error {
		if err := host.open(ctx); err != nil {
			return err
		}
		return host.runPhases(ctx, func([]string) *record.Problem { return nil })
	})
	return finish.InPlace(r.feed, r.feed.Verdict(ctx, err), host.processes(r.lease), r.Plan.Place.Dir), nil
}

// onRunner finds the base here. The worker then goes through inWorktree, and the client saves its result here.
func (r *run) onRunner(ctx context.Context) (runstate.Outcome, error) {
	base, err := baseFinder{r.Inputs, r.feed, r.call, r.mustScan}.resolve(ctx)
	if err != nil {
		return runstate.Outcome{}, err
	}
	base.startCounting()
	o, err := client.Run{
		Inputs: r.Inputs, Feed: r.feed, Memo: r.newMemo(base), Reservation: r.reservation,
		Repo: base.repo, Base: base.commit, IsSnapshot: base.snapshot,
		Streams: r.call.console.Streams, Borrow: r.call.console.Borrow,
		Panes: r.call.Panes, Keyboard: r.call.keyboard, Hurry: r.hurry, OfferDiff: r.call.OfferDiff,
	}.Execute(ctx)
	if err != nil {
		return runstate.Outcome{}, err
	}
	return base.addInfo(o), nil
}
