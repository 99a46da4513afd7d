package ui

import (
	"context"
	"os"
	"slices"
	"sync"
	"syscall"

	"devtask/internal/proc"
	"devtask/task"
	"devtask/task/record"
	"devtask/task/stage"
)

// board is what the engine's goroutines share with the screen. They change it
// under the lock and ring the bell; they never wait for the screen to be drawn.
type board struct {
	bell chan struct{}
	// loans carries requests for the terminal, and closed ends them.
	loans  chan *loan
	closed chan struct{}
	stdin  *os.File
	work   sync.WaitGroup

	mu       sync.Mutex
	runs     map[record.ID]record.Run
	progress map[record.ID]string
	feeds    map[record.ID]task.Feed
	calls    []*call
	notes    []string
	// pane is the size of the terminal that a stage is given.
	pane proc.Size
}

// call is one task.Call under way or over, and its console.
type call struct {
	*board
	control *task.Control
	cancel  context.CancelCauseFunc

	// These are guarded by the board's lock.
	ids         []record.ID
	waits       bool
	over        bool
	interrupted bool
	results     []record.Run
	err         error
}

type loan struct {
	lent, returned chan struct{}
	banner         string
}

func newBoard(stdin *os.File) *board {
	return &board{
		bell: make(chan struct{}, 1), loans: make(chan *loan), closed: make(chan struct{}), stdin: stdin,
		runs: map[record.ID]record.Run{}, progress: map[record.ID]string{}, feeds: map[record.ID]task.Feed{},
	}
}

func (s *board) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	select {
	case s.bell <- struct{}{}:
	default:
	}
}

func (s *board) start(ctx, hurry context.Context, run task.Call) *call {
	c := &call{board: s, control: task.NewControl()}
	ctx, c.cancel = context.WithCancelCause(ctx)
	s.change(func() { s.calls = append(s.calls, c) })
	s.work.Go(func() {
		defer c.cancel(nil)
		defer context.AfterFunc(hurry, c.control.Hurry)()
		results, err := run(ctx, c, c.control)
		s.change(func() { c.over, c.results, c.err = true, results, err })
	})
	return c
}

// interrupt is Ctrl-C for every call: politely the first time, and then at once.
func (s *board) interrupt() {
	s.change(func() {
		for _, c := range s.calls {
			if c.cancel(proc.Interrupt{Signal: syscall.SIGINT}); c.interrupted {
				c.control.Hurry()
			}
			c.interrupted = true
		}
	})
}

func (s *board) each(visit func(*call)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls {
		visit(c)
	}
}

func (s *board) busy() (busy bool) {
	s.each(func(c *call) { busy = busy || !c.over })
	return busy
}

// waiting reports whether all that is still going only waits for a save.
func (s *board) waiting() bool {
	waits, works := false, false
	s.each(func(c *call) { waits, works = waits || !c.over && c.waits, works || !c.over && !c.waits })
	return waits && !works
}

// owns reports whether a run belongs to a call that is still going.
func (s *board) owns(id record.ID) (owns bool) {
	s.each(func(c *call) { owns = owns || !c.over && slices.Contains(c.ids, id) })
	return owns
}

func (s *board) run(id record.ID) record.Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs[id]
}

func (s *board) progressOf(id record.ID) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.progress[id]
}

func (s *board) store(run record.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[run.ID] = run
}

func (c *call) runIDs() []record.ID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ids
}

func (c *call) Begin(jobs []task.Job) {
	c.change(func() {
		for _, id := range c.ids { // an earlier round of --watch
			delete(c.runs, id)
		}
		c.ids, c.waits = nil, false
		for _, job := range jobs {
			c.ids, c.runs[job.Record.ID] = append(c.ids, job.Record.ID), job.Record
		}
	})
}

func (c *call) Event(e record.Event) {
	c.change(func() {
		c.runs[e.Run] = c.runs[e.Run].After(e)
		delete(c.progress, e.Run)
	})
}

func (c *call) Progress(id record.ID, line string) { c.change(func() { c.progress[id] = line }) }

func (c *call) Note(message string) { c.change(func() { c.notes = append(c.notes, message) }) }

func (c *call) Idle() { c.change(func() { c.waits = true }) }

func (c *call) Streams(record.ID, string) stage.Streams {
	c.mu.Lock()
	defer c.mu.Unlock()
	return stage.Streams{Columns: c.pane.Columns, Rows: c.pane.Rows}
}

// HasPanes is false for an inspection, whose shell gets the whole terminal.
func (c *call) HasPanes() bool {
	ids := c.runIDs()
	return len(ids) > 0 && !c.run(ids[0]).Is(record.KindInspect)
}

func (c *call) Borrow() (stage.Terminal, func()) {
	l := &loan{lent: make(chan struct{}), returned: make(chan struct{})}
	if ids := c.runIDs(); len(ids) > 0 && c.run(ids[0]).Is(record.KindInspect) {
		l.banner = task.InspectNotice
	}
	select {
	case c.loans <- l:
		select {
		case <-l.lent:
		case <-c.closed:
		}
	case <-c.closed:
	}
	return stage.Terminal{Stdin: c.stdin, Keyboard: true, Screen: true}, func() { close(l.returned) }
}
