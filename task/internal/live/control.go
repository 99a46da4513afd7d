package live

import (
	"context"
	"sync"
	"syscall"

	"devtask/internal/proc"
	"devtask/task/record"
)

// Control lets the user step in while jobs run.
type Control struct {
	hurry   chan struct{}
	once    sync.Once
	mu      sync.Mutex
	cancels map[record.ID]context.CancelCauseFunc
}

// NewControl returns a control for one call.
func NewControl() *Control {
	return &Control{hurry: make(chan struct{}), cancels: map[record.ID]context.CancelCauseFunc{}}
}

// Hurry ends every grace period. Saving is not cut short.
func (c *Control) Hurry() { c.once.Do(func() { close(c.hurry) }) }

// Cancel interrupts one run, as Ctrl-C does all.
func (c *Control) Cancel(run record.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.cancels[run]; cancel != nil {
		cancel(proc.Interrupt{Signal: syscall.SIGINT})
	}
}

func (c *Control) track(ctx context.Context, run record.ID) (tracked context.Context, forget func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tracked, cancel := context.WithCancelCause(ctx)
	c.cancels[run] = cancel
	return tracked, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.cancels, run)
		cancel(nil)
	}
}
