// Package run takes one run from its plan to its record. This file is the whole
// life of a run. Each step takes what it needs and returns what it made.
package run

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree"
)

// run is what stays the same for the whole life of a run.
type run struct {
	plan plan.Plan
	proj *project.Project
	call *Call
	feed *feed
	// env is a stage's environment, without what is particular to this run.
	env proc.Env
	// interrupt acts as Ctrl-C does, on this run alone.
	interrupt context.CancelCauseFunc
	// hurry is closed by a second one.
	hurry <-chan struct{}
	// seat is set for a run on a runner.
	seat *seat
}

// Run carries out a plan. When it returns, the result is saved and the worktree torn
// down, also after ctx was cancelled.
func Run(ctx context.Context, p plan.Plan, proj *project.Project, call *Call) record.Run {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	r := run{
		plan: p, proj: proj, call: call, env: environment(p, proj), interrupt: interrupt, hurry: call.hurryOf(p.ID),
		feed: newFeed(p.Record(), proj.Store, call.console),
	}
	if call.Apply != nil {
		r.feed.apply = func(saved record.Run) record.Run { return call.Apply(ctx, p, proj, saved) }
	}
	life := r.inWorktree
	if !p.Place.Isolated {
		select {
		case call.checkout <- struct{}{}:
			defer func() { <-call.checkout }()
		case <-ctx.Done(): // begin fails
		}
		life = r.inPlace
	} else if p.Runner != nil {
		r.seat = &seat{destination: call.destinations[plan.Hash(p.Runner)]}
		defer r.seat.leave()
		life = r.onRunner
	}

	lease, err := catching(func() (*worktree.Lease, error) { return r.begin(ctx) })
	if err != nil {
		return r.feed.end(r.verdict(ctx, err))
	}
	result, err := catching(func() (outcome, error) { return life(ctx, lease) })
	if err != nil {
		result = r.verdict(ctx, err)
	}
	return end(r.feed, lease, result)
}

// inWorktree returns an error only while there is nothing to save.
func (r run) inWorktree(ctx context.Context, lease *worktree.Lease) (outcome, error) {
	early := r.reserveEarly(ctx, lease)
	defer early.Release()
	base, halt, err := r.admit(ctx)
	if err != nil {
		return outcome{}, err
	}
	if halt != nil {
		return outcome{}.haltedBy(halt), nil
	}
	key := r.memoKey(ctx, base)
	if !r.plan.Base.Mirror {
		if remembered, found := r.recall(ctx, key, base, nil); found {
			return base.noteOn(r.feed, remembered.repeat(r.feed)), nil
		}
	}
	tree, err := r.checkOut(ctx, lease, early, base)
	if err != nil {
		return base.noteOn(r.feed, r.verdict(ctx, err)), nil
	}

	// From here on every way out leads through finish.
	host := r.newHost(lease, r.placeIn(tree))
	defer host.release()
	left := remains{
		processes: r.processes(lease, host),
		repo:      base.repo,
		tree:      tree,
		guards:    r.plan.Guards,
		wanted:    r.wantedOutputs(),
		isFar:     r.plan.Place.IsRemote,
		reusable:  true,
		noteBase:  base.noteOn,
	}
	if tree.Refusal != nil {
		return finishUnused(r.feed, r.verdict(ctx, cmp.Or(refusalOf(tree.Refusal), tree.Refusal)), left), nil
	}
	if r.plan.Base.Mirror { // its key needs the tree
		key = r.inMirror(ctx, key, tree, base.work)
	}
	if r.plan.Base.Mirror || key.sources != nil {
		if remembered, found := r.recall(ctx, key, base, tree); found {
			return r.finishRemembered(ctx, remembered, left), nil
		}
	}
	err = catch(func() error {
		ready, hydrateErr := r.hydrate(ctx, base.repo, tree)
		if hydrateErr != nil {
			return hydrateErr
		}
		key = r.confirmKey(ctx, key, ready)
		return r.runInTree(ctx, host, ready)
	})
	return finish(ctx, r.feed, key.filing(r.verdict(ctx, err), tree), left), nil
}

func (r run) inPlace(ctx context.Context, lease *worktree.Lease) (outcome, error) {
	if err := r.checkGuards(ctx); err != nil {
		return outcome{}, err
	}
	if err := r.pull(ctx); err != nil {
		return outcome{}, err
	}
	host := r.newHost(lease, r.placeInCheckout())
	defer host.release()
	err := catch(func() error { return r.runInPlace(ctx, host) })
	return finishInPlace(r.feed, r.verdict(ctx, err), r.processes(lease, host), r.plan.Place.Dir), nil
}

// begin takes the lease and stores the first record, in that order: a record
// that says "running" always has a lease for a sweep to find.
func (r run) begin(ctx context.Context) (*worktree.Lease, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	first := r.feed.state()
	first.StartedAt = time.Now().UTC()
	first.Dir = r.proj.Store.RunDir(r.plan.ID, r.plan.Outputs.Dir)
	lease, err := r.takeLease(first.Dir)
	if err != nil {
		return nil, cannotRecord(err)
	}
	if err = r.feed.start(first); err != nil {
		lease.Release()
		return nil, cannotRecord(err)
	}
	return lease, nil
}

func (r run) takeLease(folder string) (*worktree.Lease, error) {
	if _, err := disk.MakeArea(string(r.proj.Home)); err != nil {
		return nil, err
	}
	lease := worktree.Lease{Run: string(r.plan.ID), Dir: folder, Root: r.plan.Tree.Root, Repo: r.plan.Place.Repo}
	if r.plan.Runner != nil {
		lease.Root = "" // it has no slot here
	}
	return worktree.Acquire(r.proj.Home, lease)
}

func cannotRecord(err error) error {
	return fmt.Errorf("cannot record the run: %w. Make room, or check that folder's permissions", err)
}

// admit is how a run begins, here or on a runner: it checks the guards, finds the base, and takes
// over from an earlier run, which may halt it.
func (r run) admit(ctx context.Context) (b base, halt *record.Problem, err error) {
	if err = r.checkGuards(ctx); err != nil {
		return b, nil, err
	}
	if b, err = r.resolveBase(ctx); err != nil {
		return b, nil, err
	}
	halt, err = r.takeOver(ctx, b)
	return b, halt, err
}
