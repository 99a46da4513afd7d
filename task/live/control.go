package live

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"syscall"

	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/record"
	remoteclient "devtask/task/remote/client"
	"devtask/task/run"
	"devtask/task/stage"
)

// InputDropped is the progress of a run once something that was typed to it is lost.
const InputDropped = "Some input was dropped, because the stage has over 1 MiB unread."

// maxViewerLag is how far a viewer may fall behind and still get each event. Further behind, it
// gets the whole state.
const maxViewerLag = 64

// Control lets the user stop the runs of a call, and type to them.
type Control struct {
	// HasPanes gives each stage that takes input a terminal of its own, which the console is to show.
	// It must be set before the call starts.
	HasPanes bool

	// hurried and left end with Hurry and Leave.
	hurried, left context.Context //nolint:containedctx // signals, and no requests
	hurry, leave  context.CancelFunc
	// owner is set while another process runs the call.
	owner atomic.Pointer[client]

	mu   sync.Mutex
	runs map[record.ID]*ownedRun
	// endWatch is set under --watch.
	endWatch context.CancelCauseFunc
}

// ownedRun is a run of this process.
type ownedRun struct {
	console run.Console
	cancel  context.CancelCauseFunc
	hurry   context.CancelFunc
	hurried <-chan struct{}

	// Control.mu guards the rest.
	state     State
	keyboards map[string]stage.Keyboard
	// diff is set for a remote run, once its worker has started.
	diff remoteclient.DiffFunc
	// clients maps to false for a connection that does not count as a viewer.
	clients map[*outbox]bool
	isOver  bool
}

// NewControl returns a control for one call.
func NewControl() *Control {
	c := &Control{runs: map[record.ID]*ownedRun{}}
	c.hurried, c.hurry = context.WithCancel(context.Background())
	c.left, c.leave = context.WithCancel(context.Background())
	return c
}

// Hurry ends every grace period. Saving is not cut short.
func (c *Control) Hurry() { c.hurry() }

// CanLeave reports whether the call could go on without this process.
func (c *Control) CanLeave() bool { return c.owner.Load() != nil }

// Leave lets it do so.
func (c *Control) Leave() { c.leave() }

// Input is the way to one run of the call, whichever process owns that.
func (c *Control) Input(id record.ID) *Input {
	return &Input{run: id, send: func(r request) bool {
		if owner := c.owner.Load(); owner != nil {
			return owner.enqueue(r)
		}
		c.handle(r)
		return true
	}}
}

// handle carries out a request about one run.
func (c *Control) handle(r request) {
	var keyboard stage.Keyboard
	owned := c.withRun(r.Run, func(owned *ownedRun) { keyboard = owned.keyboards[r.Stage] })
	if owned == nil {
		return
	}
	if r.Cancel {
		owned.cancel(proc.Interrupt{Signal: syscall.SIGINT})
	}
	if r.Hurry {
		owned.hurry()
	}
	if keyboard != nil && r.Columns > 0 {
		keyboard.Resize(r.Columns, r.Rows)
	}
	if keyboard != nil && len(r.Keys) > 0 && !keyboard.Type(r.Keys, r.IsPaste) {
		owned.console.Show(run.ProgressUpdate(r.Run, InputDropped))
	}
}

// withRun calls use with the lock held. It returns nil for a run that is not of this process.
func (c *Control) withRun(id record.ID, use func(*ownedRun)) *ownedRun {
	c.mu.Lock()
	defer c.mu.Unlock()
	owned := c.runs[id]
	if owned != nil {
		use(owned)
	}
	return owned
}

func (c *Control) cancel(id record.ID, cause error) {
	c.withRun(id, func(owned *ownedRun) { owned.cancel(cause) })
}

func (c *Control) hurryOf(id record.ID) (hurried <-chan struct{}) {
	c.withRun(id, func(owned *ownedRun) { hurried = owned.hurried })
	return hurried
}

// track makes the runs of a call known, and gives each a context of its own.
func (c *Control) track(ctx context.Context, plans []plan.Plan, console run.Console) (contexts []context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Those of an earlier round of --watch are forgotten.
	maps.DeleteFunc(c.runs, func(_ record.ID, owned *ownedRun) bool { return owned.isOver })
	for _, p := range plans {
		running, cancel := context.WithCancelCause(ctx)
		grace, hurry := context.WithCancel(c.hurried)
		contexts = append(contexts, running)
		c.runs[p.ID] = &ownedRun{
			console: console, cancel: cancel, hurry: hurry, hurried: grace.Done(), state: State{Run: p.Record()},
			keyboards: map[string]stage.Keyboard{}, clients: map[*outbox]bool{},
		}
	}
	return contexts
}

// publish passes an update on to the run's viewers.
func (c *Control) publish(u run.Update) {
	c.withRun(u.Run, func(owned *ownedRun) {
		owned.state = owned.state.With(u)
		for client := range owned.clients {
			if client.add(response{Update: u}) > maxViewerLag {
				client.replace(owned.state.AsUpdate())
			}
		}
	})
}

// finish hangs up on a run's viewers. It follows the last event, once the run's lease is given up.
func (c *Control) finish(id record.ID) {
	c.withRun(id, func(owned *ownedRun) {
		owned.isOver = true
		owned.hurry() // to release its context
		for client := range owned.clients {
			client.close()
		}
	})
}

// watching returns the context of a call under --watch.
func (c *Control) watching(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, c.endWatch = context.WithCancelCause(ctx)
	return ctx, c.endWatch
}

func (c *Control) stopWatching() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.endWatch != nil {
		c.endWatch(proc.Interrupt{Signal: syscall.SIGINT})
	}
}

// panes implements stage.Panes.
type panes struct {
	control *Control
	console run.Console
}

func (p panes) Opened(id record.ID, name string, keyboard stage.Keyboard) {
	p.control.withRun(id, func(owned *ownedRun) { owned.keyboards[name] = keyboard })
}

func (p panes) Drawn(id record.ID, name string, screen *stage.Screen) {
	if screen == nil {
		p.Opened(id, name, nil)
	}
	p.console.Show(run.Update{Run: id, Screens: map[string]*stage.Screen{name: screen}})
}
