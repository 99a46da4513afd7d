package run

import (
	"context"
	"runtime/debug"
	"sync"

	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/stage"
)

// Call is what the runs of one call share: a console, one fetch, one snapshot and one
// count of what their bases lack. That work belongs to the call, so cancelling one
// run does not fail the others.
type Call struct {
	// Panes, if set, gives the stages that take input terminals of their own.
	Panes stage.Panes
	// Remembers is set at a far end, whose near end has the history.
	Remembers func(memoKey string) bool
	// Apply, if set, is given each run once that is saved. The record that it returns is the run's last event.
	Apply func(context.Context, plan.Plan, *project.Project, record.Run) record.Run

	ctx     context.Context //nolint:containedctx // the life of the call
	console Console
	hurryOf func(record.ID) <-chan struct{}
	// keyboard has one slot, which is the right to borrow the terminal.
	keyboard chan struct{}
	// checkout has one too, which is the right to run in place.
	checkout chan struct{}

	work     sync.WaitGroup
	mu       sync.Mutex
	bases    map[string]*future[foundBase]
	excluded map[string]*future[*record.Excluded]
	portable map[string]*future[error]
	// destinations are by the digest of their runner.
	destinations map[string]*destination
}

// NewCall begins a call. A run's grace periods end when its channel of hurryOf closes.
func NewCall(ctx context.Context, console Console, hurryOf func(record.ID) <-chan struct{}) *Call {
	return &Call{
		ctx: ctx, console: console, hurryOf: hurryOf, keyboard: make(chan struct{}, 1),
		checkout: make(chan struct{}, 1),
		bases:    map[string]*future[foundBase]{}, excluded: map[string]*future[*record.Excluded]{},
		portable: map[string]*future[error]{}, destinations: map[string]*destination{},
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

// catch turns a panic into an error, so that the save still happens.
func catch(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = record.CodePanic.Errorf("devtask panicked, which is a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

// catching is catch for a step that makes something.
func catching[T any](do func() (T, error)) (made T, err error) {
	err = catch(func() (err error) {
		made, err = do()
		return err
	})
	return made, err
}
