package worker

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"
	"syscall"

	"devtask/internal/proc"
	"devtask/task/diff"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/run"
	"devtask/task/stage"
)

// console sends one run's updates to the client, and handles the client's requests. It ignores a failed
// send: listen sees the lost connection, and stops the run.
type console struct {
	ctx     context.Context //nolint:containedctx // the life of the run
	channel *remote.WorkerChannel
	proj    *project.Project
	id      record.ID
	stop    context.CancelCauseFunc
	// hurry ends the grace periods. gone is closed when no more requests will come.
	hurry    context.Context //nolint:containedctx // a signal, and no request
	endGrace context.CancelFunc
	gone     chan struct{}
	received chan bool

	// sending is read-locked for each send. Once isOver is set, no report may come between the parts of the result.
	sending sync.RWMutex
	isOver  bool
	// diffing keeps the parts of two live diffs from being interleaved.
	diffing sync.Mutex

	mu      sync.Mutex
	answers []chan remote.Answer
	panes   map[string]stage.Keyboard
	// screens are those that wait to be sent. Only the latest of a stage counts.
	screens   map[string]*stage.Screen
	isDrawing bool
	// stdin is the read end of the stages' pipe, and input queues what is written to it.
	stdin *os.File
	input chan []byte
}

func newConsole(
	ctx context.Context, channel *remote.WorkerChannel, proj *project.Project, id record.ID,
	stop context.CancelCauseFunc,
) *console {
	c := &console{
		ctx: ctx, channel: channel, proj: proj, id: id, stop: stop,
		gone: make(chan struct{}), received: make(chan bool, 1), input: make(chan []byte, 1),
		panes: map[string]stage.Keyboard{}, screens: map[string]*stage.Screen{},
	}
	c.hurry, c.endGrace = context.WithCancel(context.Background())
	return c
}

func (c *console) send(report remote.Report, data []byte) {
	c.sending.RLock()
	defer c.sending.RUnlock()
	if !c.isOver {
		_ = c.channel.SendWith(report, data)
	}
}

func (c *console) finish() {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.isOver = true
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.stdin.Close()
}

func (c *console) listen() {
	defer close(c.received)
	defer close(c.gone)
	defer close(c.input)
	for {
		request, data, err := c.channel.Receive()
		switch {
		case err != nil:
			c.stop(proc.Interrupt{Signal: syscall.SIGHUP})
			return
		case request.Received:
			c.received <- true
			return
		case request.Signal != 0:
			c.stop(proc.Interrupt{Signal: request.Signal})
		case request.Hurry:
			c.endGrace()
		case request.LiveDiff:
			go c.sendLiveDiff()
		case request.Input:
			c.input <- bytes.Clone(data) // the client waits for StdinReady before it sends more
		default:
			c.pass(request, data)
		}
	}
}

func (c *console) pass(request remote.Request, data []byte) {
	c.mu.Lock()
	var pane stage.Keyboard
	if a := request.Answer; a != nil && a.Number < len(c.answers) {
		c.answers[a.Number] <- *a
	} else if request.Keys != nil {
		pane = c.panes[request.Keys.Stage]
	}
	c.mu.Unlock()
	if pane != nil && request.Keys.Size.Columns > 0 {
		pane.Resize(request.Keys.Size.Columns, request.Keys.Size.Rows)
	}
	if pane != nil && len(data) > 0 {
		pane.Type(data, request.Keys.IsPaste)
	}
}

// ask sends a question and waits for its answer, which is zero once the client has gone.
func (c *console) ask(q remote.Question) remote.Answer {
	answer := make(chan remote.Answer, 1)
	c.mu.Lock()
	q.Number = len(c.answers)
	c.answers = append(c.answers, answer)
	c.mu.Unlock()
	c.send(remote.Report{Question: &q}, nil)
	select {
	case a := <-answer:
		return a
	case <-c.gone:
		return remote.Answer{}
	}
}

func (c *console) remembers(key string) bool { return c.ask(remote.Question{MemoKey: key}).Yes }

// Show leaves out the last event, since End has the final record.
func (c *console) Show(u run.Update) {
	for _, e := range u.Events {
		if e.Type != record.RunEnded {
			c.send(remote.Report{Event: &e}, nil)
		}
	}
	if u.Progress != nil {
		c.send(remote.Report{Progress: *u.Progress}, nil)
	}
}

func (c *console) Streams(_ record.ID, name string) stage.Streams {
	to := func(stream remote.Stream) io.Writer {
		return remote.WriterFunc(func(data []byte) error {
			c.send(remote.Report{Output: &remote.Output{Stage: name, Stream: stream}}, data)
			return nil
		})
	}
	a := c.ask(remote.Question{Stage: name})
	streams := stage.Streams{
		Stdout:  to(remote.Stdout),
		Stderr:  to(remote.Stderr),
		Columns: a.Size.Columns,
		Rows:    a.Size.Rows,
	}
	if a.WantsRaw {
		streams.Raw = to(remote.Raw)
	}
	if a.Yes {
		streams.Stdin = c.openStdin()
	}
	return streams
}

func (c *console) Borrow() (stage.Terminal, func()) {
	var terminal stage.Terminal
	if c.ask(remote.Question{Borrow: true}).Yes {
		terminal.Stdin = c.openStdin()
	}
	return terminal, func() { c.send(remote.Report{TerminalReleased: true}, nil) }
}

// openStdin returns the pipe that all the run's stages share, as they would share a local stdin.
func (c *console) openStdin() *os.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stdin != nil {
		return c.stdin
	}
	stdin, into, err := os.Pipe()
	if err != nil {
		c.stop(err) // the stage might pass on empty input
		return nil
	}
	c.stdin = stdin
	go func() {
		defer into.Close()
		c.send(remote.Report{StdinReady: true}, nil)
		for data := range c.input {
			if _, err = into.Write(data); len(data) == 0 || err != nil {
				return
			}
			c.send(remote.Report{StdinReady: true}, nil)
		}
	}()
	return stdin
}

// Opened implements stage.Panes.
func (c *console) Opened(_ record.ID, name string, pane stage.Keyboard) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.panes[name] = pane
}

// Drawn implements stage.Panes.
func (c *console) Drawn(_ record.ID, name string, screen *stage.Screen) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.screens[name] = screen
	if !c.isDrawing {
		c.isDrawing = true
		go c.draw()
	}
}

func (c *console) draw() {
	for {
		c.mu.Lock()
		screens := c.screens
		c.screens = map[string]*stage.Screen{}
		c.isDrawing = len(screens) > 0
		c.mu.Unlock()
		if len(screens) == 0 {
			return
		}
		for name, screen := range screens {
			c.send(remote.Report{Drawn: &remote.Drawn{Stage: name, Screen: screen}}, nil)
		}
	}
}

func (c *console) sendLiveDiff() {
	c.diffing.Lock()
	defer c.diffing.Unlock()
	answer, err := diff.PackLive(c.ctx, c.proj, c.id, remote.WriterFunc(func(data []byte) error {
		if len(data) > 0 {
			c.send(remote.Report{LiveDiff: &remote.LiveDiff{}}, data)
		}
		return nil
	}))
	if err != nil {
		answer.Problem = err.Error()
	}
	c.send(remote.Report{LiveDiff: &answer}, nil)
}
