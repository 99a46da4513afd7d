package board

import (
	"context"
	"maps"
	"slices"
	"syscall"

	"devtask/internal/proc"
	"devtask/task"
	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/stage"
)

// call is the console of one task.Call.
type call struct {
	board   *Board
	id      CallID
	control *live.Control
	cancel  context.CancelCauseFunc
	round   int
}

// Loan is a call's request for the terminal. The interface closes Lent, and waits for Returned.
type Loan struct {
	Lent, Returned chan struct{}
	Banner         string
}

// Start runs a call. When hurry ends, so do its grace periods.
func (b *Board) Start(ctx, hurry context.Context, run task.Call) {
	c := &call{board: b, control: live.NewControl()}
	ctx, c.cancel = context.WithCancelCause(ctx)
	b.change(func(s *State) {
		c.id = CallID(len(b.calls))
		b.calls = append(b.calls, c)
		s.Calls = append(s.Calls, Call{ID: c.id})
	})
	b.work.Go(func() {
		defer c.cancel(nil)
		forgetHurry := context.AfterFunc(hurry, c.control.Hurry)
		defer forgetHurry()
		results, err := run(ctx, c, c.control)
		c.change(func(s *State, _ *Call) {
			for _, result := range results {
				if s.Runs[result.ID] != nil {
					s.edit(result.ID, func(run *Run) { run.Run = result })
				}
			}
		})
		b.rereadOver()
		c.change(func(s *State, own *Call) {
			own.IsOver, own.Results, own.Err = true, results, err
			if len(results) > 0 && results[0].Is(record.KindEach) && !own.Stopping {
				s.Alert = Alert{s.Alert.Count + 1, &Run{Run: worstOf(results)}}
			}
		})
	})
}

func worstOf(runs []record.Run) record.Run {
	return runs[max(0, slices.IndexFunc(runs, func(run record.Run) bool { return run.Status != record.Pass }))]
}

// StopCall is Ctrl-C for a whole call: politely the first time, and then at once.
func (b *Board) StopCall(id CallID) {
	b.change(func(s *State) {
		c, own := b.calls[id], &s.Calls[id]
		if own.Stopping {
			c.control.Hurry()
		}
		own.Stopping = true
		c.cancel(proc.Interrupt{Signal: syscall.SIGINT})
		for _, run := range own.Runs {
			s.edit(run, func(run *Run) { run.Stopping = run.IsLive() })
		}
	})
}

// Stop is the same for one run. It reports false if that cannot be reached.
func (b *Board) Stop(id record.ID) (isReached bool) {
	b.change(func(s *State) {
		run := s.Run(id)
		var cancel, hurry func()
		switch own, isOwn := s.CallOf(id); {
		case isOwn && !own.IsOver:
			control := b.calls[own.ID].control
			cancel, hurry = func() { go control.Cancel(id) }, func() { go control.HurryRun(id) }
		case run.Feed != nil:
			cancel, hurry = run.Feed.Cancel, run.Feed.Hurry
		default:
			return
		}
		isReached = true
		if run.Stopping {
			hurry()
		}
		cancel()
		s.edit(id, func(run *Run) { run.Stopping = run.IsLive() })
	})
	return isReached
}

// Leave lets a call go on without this process, if it can.
func (b *Board) Leave(id CallID) { b.change(func(*State) { b.calls[id].control.Leave() }) }

func (c *call) change(do func(*State, *Call)) {
	c.board.change(func(s *State) { do(s, &s.Calls[c.id]) })
}

// runs are the call's records as they are now.
func (c *call) runs() (runs []record.Run) {
	c.board.mu.Lock()
	defer c.board.mu.Unlock()
	for _, id := range c.board.state.Calls[c.id].Runs {
		runs = append(runs, c.board.state.Run(id).Run)
	}
	return runs
}

func (c *call) Begin(jobs []plan.Planned) {
	c.change(func(s *State, own *Call) {
		s.rounds = maps.Clone(s.rounds)
		c.round++
		// No page or mark is that far behind, unless an editor has had the terminal all the while.
		const roundsKept = 200
		maps.DeleteFunc(s.rounds, func(_ record.ID, at seat) bool {
			return at.call == c.id && at.round < c.round-roundsKept
		})
		for i, id := range own.Runs {
			s.rounds[id] = seat{c.id, i, c.round}
			delete(s.Runs, id)
		}
		own.Runs, own.IsIdle = nil, false
		for _, job := range jobs {
			own.Runs = append(own.Runs, job.ID)
			s.Runs[job.ID] = &Run{Run: job.Record(), Stopping: own.Stopping, Planned: plannedOf(job)}
		}
	})
}

func (c *call) Event(e record.Event) {
	c.change(func(s *State, _ *Call) {
		s.edit(e.Run, func(run *Run) { run.Run, run.Progress = run.After(e), "" })
		if e.Stage != nil && e.Stage.Input {
			c.board.follow(e.Run, c.control)
		}
	})
}

func (c *call) Progress(id record.ID, line string) {
	c.change(func(s *State, _ *Call) { s.edit(id, func(run *Run) { run.Progress = line }) })
}

func (c *call) Note(message string) {
	c.board.change(func(s *State) {
		s.addNote(message)
		s.Notice = Notice{s.Notice.Count + 1, message}
	})
}

func (c *call) Idle() { c.change(func(_ *State, own *Call) { own.Watches, own.IsIdle = true, true }) }

func (c *call) Streams(record.ID, string) stage.Streams {
	runs := c.runs()
	c.board.mu.Lock()
	defer c.board.mu.Unlock()
	size := c.board.terminalFor(runs)
	return stage.Streams{Columns: size.Columns, Rows: size.Rows}
}

func (c *call) isInspection() bool {
	runs := c.runs()
	return len(runs) > 0 && runs[0].Is(record.KindInspect)
}

// HasPanes is false for an inspection, whose shell gets the whole terminal.
func (c *call) HasPanes() bool { return !c.isInspection() }

func (c *call) Borrow() (stage.Terminal, func()) {
	l := &Loan{Lent: make(chan struct{}), Returned: make(chan struct{})}
	if c.isInspection() {
		l.Banner = plan.InspectNotice
	}
	select {
	case c.board.Loans <- l:
		select {
		case <-l.Lent:
		case <-c.board.Closed():
		}
	case <-c.board.Closed():
	}
	return stage.Terminal{Stdin: c.board.stdin, Keyboard: true, Screen: true}, func() { close(l.Returned) }
}
