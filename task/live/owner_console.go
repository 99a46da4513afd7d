package live

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"sync"

	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/stage"
)

// ownerConsole reports to whoever started the call. It queues, so that a reader who is frozen
// stalls no run. The queue grows only with the events of the call.
type ownerConsole struct {
	ctx  context.Context //nolint:containedctx // the life of the call
	size proc.Size
	// input is the caller's stdin, if the runs get that.
	input *os.File
	// begun is called once the call's runs can be cancelled.
	begun   func()
	wake    chan struct{}
	written chan struct{}

	mu       sync.Mutex
	queue    []report
	isClosed bool
	// awaited are the runs that are yet to fix their bases. It is nil if the reader stays to the end.
	awaited map[record.ID]bool
	inPlace map[record.ID]bool
}

func newOwnerConsole(ctx context.Context, to io.Writer) *ownerConsole {
	c := &ownerConsole{ctx: ctx, begun: func() {}, wake: make(chan struct{}, 1), written: make(chan struct{})}
	go c.write(json.NewEncoder(to))
	return c
}

func (c *ownerConsole) write(out *json.Encoder) {
	defer close(c.written)
	for isLast := false; !isLast; {
		<-c.wake
		c.mu.Lock()
		reports := c.queue
		c.queue = nil
		isLast = c.isClosed
		c.mu.Unlock()
		for _, r := range reports {
			_ = out.Encode(r) // the run goes on without a listener
		}
	}
}

// await notes the runs that start at once. Those that wait their turn share the base of one
// of these, or get theirs when they start.
func (c *ownerConsole) await(planned []plan.Planned, widths map[lane]int) {
	c.awaited, c.inPlace = map[record.ID]bool{}, map[record.ID]bool{}
	for _, p := range planned {
		if p.Turn > 0 {
			break
		}
		if needsSlot(p, c) {
			widths[laneOf(p)]--
			if widths[laneOf(p)] < 0 {
				continue
			}
		}
		c.awaited[p.ID], c.inPlace[p.ID] = true, !p.Place.Isolated
	}
}

func (c *ownerConsole) say(r report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.queue) - 1; last >= 0 && r.Run != "" && c.queue[last].Run != "" {
		c.queue = c.queue[:last] // one line of progress replaces another
	}
	if !c.isClosed {
		c.queue = append(c.queue, r)
		c.isClosed = r.isLast()
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// finish waits until the last report is written, or has no reader.
func (c *ownerConsole) finish(last report) {
	c.say(last)
	<-c.written
}

func (c *ownerConsole) Event(e record.Event) {
	c.say(report{Event: &e})
	c.mu.Lock()
	isFixed := e.Type == record.BaseResolved || e.Type == record.RunStarted && c.inPlace[e.Run]
	if isFixed || e.Type == record.RunEnded {
		delete(c.awaited, e.Run)
	}
	isReady := c.awaited != nil && len(c.awaited) == 0
	c.mu.Unlock()
	// After Ctrl-C the caller waits for the save.
	if isReady && c.ctx.Err() == nil {
		c.say(report{Ready: true})
	}
}

func (c *ownerConsole) Streams(record.ID, string) stage.Streams {
	return stage.Streams{Columns: c.size.Columns, Rows: c.size.Rows, Stdin: c.input}
}

func (c *ownerConsole) Note(message string)                { c.say(report{Note: message}) }
func (c *ownerConsole) Progress(id record.ID, line string) { c.say(report{Run: id, Progress: line}) }
func (c *ownerConsole) Begin([]plan.Planned)               { c.begun() }
func (*ownerConsole) HasPanes() bool                       { return true }
func (*ownerConsole) Idle()                                {}
func (*ownerConsole) Borrow() (stage.Terminal, func())     { return stage.Terminal{}, func() {} }
