package board

import (
	"context"
	"syscall"
	"time"

	"devtask/internal/proc"
	"devtask/task"
	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/task/stage"
)

// Loan is a call's request for the terminal. The interface closes Lent, and waits for Returned.
type Loan struct {
	Lent, Returned chan struct{}
	Banner         string
}

// Start runs a call. When hurry ends, so do its grace periods.
func (b *Board) Start(ctx, hurry context.Context, call task.Call) {
	ctx, cancel := context.WithCancelCause(ctx)
	c, control := console{board: b}, live.NewControl()
	control.HasPanes = true
	b.change(func(s *State) {
		c.id = CallID(len(s.Calls))
		s.Calls = append(s.Calls, Call{ID: c.id, control: control, cancel: cancel})
	})
	b.work.Go(func() {
		defer cancel(nil)
		defer context.AfterFunc(hurry, control.Hurry)()
		results, err := call(ctx, c, control)
		b.change(func(s *State) {
			for _, result := range results {
				if s.Runs[result.ID] != nil {
					s.updateRecord(result)
				}
			}
		})
		b.reloadFinished()
		b.change(func(s *State) { s.endCall(&s.Calls[c.id], results, err) })
	})
}

// StopCall is Ctrl-C for a whole call: with a grace period the first time, and then at once.
func (b *Board) StopCall(id CallID) {
	b.change(func(s *State) {
		own := &s.Calls[id]
		if own.Stopping {
			own.control.Hurry()
		}
		own.Stopping = true
		own.cancel(proc.Interrupt{Signal: syscall.SIGINT})
		for _, runID := range own.Runs {
			s.markStopping(runID)
		}
	})
}

// Stop is the same for one run. It reports false if that cannot be reached.
func (b *Board) Stop(id record.ID) (isReached bool) {
	b.change(func(s *State) {
		r := s.Run(id)
		if isReached = r.Input != nil; !isReached {
			return
		}
		if r.Stopping {
			r.Input.Hurry()
		}
		r.Input.Cancel()
		s.markStopping(id)
	})
	return isReached
}

// AwaitEnd returns when a run is over, and so has been saved.
func (b *Board) AwaitEnd(ctx context.Context, id record.ID) error {
	for tick := time.Tick(pollEvery / 10); b.State().Run(id).IsLive(); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick:
		}
	}
	return nil
}

// Leave lets a call go on without this process, if it can.
func (b *Board) Leave(id CallID) { b.change(func(s *State) { s.Calls[id].control.Leave() }) }

// console is the run.Console of an own call.
type console struct {
	board *Board
	id    CallID
}

func (c console) Show(u run.Update) {
	c.board.change(func(s *State) {
		switch own := &s.Calls[c.id]; {
		case u.Plans != nil:
			s.beginRound(own, u.Plans)
		case u.Idle:
			own.Watches, own.IsIdle = true, true
		default:
			s.update(u)
		}
	})
}

// runs are the call's records as they are now.
func (c console) runs() (runs []record.Run) {
	now := c.board.State()
	for _, id := range now.Calls[c.id].Runs {
		runs = append(runs, now.Run(id).Run)
	}
	return runs
}

func (c console) Streams(record.ID, string) stage.Streams {
	runs := c.runs()
	c.board.mu.Lock()
	defer c.board.mu.Unlock()
	size := c.board.terminalFor(runs)
	return stage.Streams{Columns: size.Columns, Rows: size.Rows}
}

func (c console) Borrow() (stage.Terminal, func()) {
	l := &Loan{Lent: make(chan struct{}), Returned: make(chan struct{})}
	if runs := c.runs(); len(runs) > 0 && runs[0].Is(record.KindInspect) {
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
