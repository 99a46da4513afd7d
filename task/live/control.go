package live

import (
	"context"
	"sync"
	"sync/atomic"
	"syscall"

	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/record"
)

// Control lets the user step in while jobs run.
type Control struct {
	// hurry ends with a second Ctrl-C for the whole call.
	hurry  context.Context //nolint:containedctx // a signal, and no request
	endAll context.CancelFunc
	hub    hub

	mu   sync.Mutex
	runs map[record.ID]runControl
	// endWatch is set under --watch.
	endWatch context.CancelCauseFunc

	// tether is set while the call has an owner of its own, until left is closed.
	tether  atomic.Pointer[tether]
	left    chan struct{}
	leaving sync.Once
}

// runControl is the first Ctrl-C and the second, for one run.
type runControl struct {
	cancel  context.CancelCauseFunc
	hurry   context.CancelFunc
	hurried <-chan struct{}
}

// NewControl returns a control for one call.
func NewControl() *Control {
	c := &Control{left: make(chan struct{}), runs: map[record.ID]runControl{}}
	c.hurry, c.endAll = context.WithCancel(context.Background())
	return c
}

// Hurry ends every grace period. Saving is not cut short.
func (c *Control) Hurry() { c.endAll() }

// HurryRun ends those of one run.
func (c *Control) HurryRun(run record.ID) {
	if t := c.tether.Load(); t != nil {
		t.send(tug{Run: run, Hurry: true})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if one, isKnown := c.runs[run]; isKnown {
		one.hurry()
	}
}

func (c *Control) hurryOf(run record.ID) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.runs[run].hurried
}

// Cancel interrupts one run, as Ctrl-C does all.
func (c *Control) Cancel(run record.ID) {
	if t := c.tether.Load(); t != nil {
		t.send(tug{Run: run})
	}
	c.cancel(run, proc.Interrupt{Signal: syscall.SIGINT})
}

func (c *Control) cancel(run record.ID, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if one, isKnown := c.runs[run]; isKnown {
		one.cancel(cause)
	}
}

// CanLeave reports whether the call could go on without this process.
func (c *Control) CanLeave() bool { return c.tether.Load() != nil }

// Leave lets it do so.
func (c *Control) Leave() { c.leaving.Do(func() { close(c.left) }) }

func (c *Control) hasLeft() bool {
	select {
	case <-c.left:
		return true
	default:
		return false
	}
}

// stop is Cancel for a viewer. Under --watch it ends the watching too, as Ctrl-C would.
func (c *Control) stop(run record.ID) {
	c.Cancel(run)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.endWatch != nil {
		c.endWatch(proc.Interrupt{Signal: syscall.SIGINT})
	}
}

// watching returns the context of a call under --watch.
func (c *Control) watching(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, c.endWatch = context.WithCancelCause(ctx)
	return ctx, c.endWatch
}

// track makes the runs of a call known, and gives each a context of its own.
func (c *Control) track(ctx context.Context, plans []plan.Plan) (contexts []context.Context, forget func()) {
	c.hub.begin(plans)
	c.mu.Lock()
	defer c.mu.Unlock()
	contexts = make([]context.Context, len(plans))
	for i, p := range plans {
		running, cancel := context.WithCancelCause(ctx)
		grace, hurry := context.WithCancel(c.hurry)
		contexts[i] = running
		c.runs[p.ID] = runControl{cancel: cancel, hurry: hurry, hurried: grace.Done()}
	}
	return contexts, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, p := range plans {
			if one, isKnown := c.runs[p.ID]; isKnown {
				one.cancel(nil)
				one.hurry()
			}
			delete(c.runs, p.ID)
		}
	}
}
