package run

import (
	"context"
	"sync"

	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote/client"
	"devtask/task/stage"
)

// Call is what the runs of one call share: a console, one fetch, one snapshot and one
// count of what their bases lack. That work belongs to the call, so cancelling one
// run does not fail the others.
type Call struct {
	// Panes, if set, gives the stages that take input terminals of their own.
	Panes stage.Panes
	// AskClient is set on a worker. See memo.Memo.
	AskClient func(memoKey string) bool
	// OfferDiff, if set, is given the way to ask each remote run for its live diff.
	OfferDiff func(record.ID, client.DiffFunc)
	// Apply, if set, is given each run once that is saved. The record that it returns is the run's last event.
	Apply func(context.Context, plan.Plan, *project.Project, record.Run) record.Run

	ctx     context.Context //nolint:containedctx // the life of the call
	console Console
	runners *client.Runners
	hurryOf func(record.ID) <-chan struct{}
	// keyboard is a semaphore for borrowing the terminal.
	keyboard chan struct{}
	// checkout is a semaphore for running in place.
	checkout chan struct{}

	work     sync.WaitGroup
	mu       sync.Mutex
	bases    map[string]*future[foundBase]
	excluded map[string]*future[*record.Excluded]
}

// NewCall begins a call. A run's grace periods end when its channel of hurryOf closes.
func NewCall(ctx context.Context, console Console, hurryOf func(record.ID) <-chan struct{}) *Call {
	return &Call{
		ctx: ctx, console: console, hurryOf: hurryOf, keyboard: make(chan struct{}, 1),
		checkout: make(chan struct{}, 1),
		bases:    map[string]*future[foundBase]{}, excluded: map[string]*future[*record.Excluded]{},
	}
}

// PrepareRunners must be called before any remote run starts. The caller closes the result.
func (c *Call) PrepareRunners(planned []plan.Planned) *client.Runners {
	c.runners = client.NewRunners(c.ctx, planned)
	return c.runners
}

// lockCheckout waits until no other run of the call has locked the checkout, or until ctx ends.
func (c *Call) lockCheckout(ctx context.Context) (unlock func()) {
	select {
	case c.checkout <- struct{}{}:
		return func() { <-c.checkout }
	case <-ctx.Done():
		return func() {}
	}
}

// Wait waits for the shared work to end.
func (c *Call) Wait() { c.work.Wait() }

type future[T any] struct {
	done  chan struct{}
	value T
}

func (f *future[T]) wait() T {
	<-f.done
	return f.value
}

// once starts compute, unless another run of the call has done so under the same key.
func once[T any](c *Call, known map[string]*future[T], key string, compute func(context.Context) T) *future[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known[key] == nil {
		f := &future[T]{done: make(chan struct{})}
		known[key] = f
		c.work.Go(func() {
			defer close(f.done)
			f.value = compute(c.ctx)
		})
	}
	return known[key]
}
