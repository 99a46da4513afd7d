package board

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"

	"devtask/internal/proc"
	"devtask/task"
	"devtask/task/record"
)

// Board is safe for several goroutines.
type Board struct {
	// Changed gets a value after any change.
	Changed chan struct{}
	// Loans carries requests for the terminal.
	Loans chan *Loan

	// life ends with the interface, and not with the signal that closes it.
	life  context.Context //nolint:containedctx // the life of the board
	end   context.CancelFunc
	stdin *os.File
	work  sync.WaitGroup
	// wakeReviewer makes keepReviewing look at the reviewed runs now.
	wakeReviewer chan struct{}

	mu    sync.Mutex
	state State
	// followed are the runs whose feeds are open, or being opened.
	followed map[record.ID]bool
	// kept are the runs that pages show, and reviewed those whose reviews are in sight.
	kept, reviewed []record.ID
	terminalFor    func(runs []record.Run) proc.Size
}

// New returns a board that must be closed.
func New(ctx context.Context, engine *task.Engine, stdin *os.File) *Board {
	b := &Board{
		Changed: make(chan struct{}, 1), Loans: make(chan *Loan), wakeReviewer: make(chan struct{}, 1), stdin: stdin,
		followed: map[record.ID]bool{},
		state: State{
			Engine: engine, History: &History{}, Runs: map[record.ID]*Run{}, Reviews: map[record.ID]Review{},
			rounds: map[record.ID]position{},
		},
	}
	b.life, b.end = context.WithCancel(context.WithoutCancel(ctx))
	return b
}

// Closed is closed once the board is.
func (b *Board) Closed() <-chan struct{} { return b.life.Done() }

// Close returns when every call has.
func (b *Board) Close() {
	b.mu.Lock()
	b.end()
	b.mu.Unlock()
	b.work.Wait()
}

// Do runs a function that Close waits for. Its context ends with the board.
func (b *Board) Do(do func(context.Context)) {
	b.mu.Lock()
	isOpen := b.life.Err() == nil
	if isOpen {
		b.work.Add(1)
	}
	b.mu.Unlock()
	if isOpen {
		defer b.work.Done()
		do(b.life)
	}
}

func notify(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (b *Board) change(do func(*State)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do(&b.state)
	notify(b.Changed)
}

// State is the board as it is now.
func (b *Board) State() *State {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.state
	s.Runs, s.Reviews, s.Calls = maps.Clone(s.Runs), maps.Clone(s.Reviews), slices.Clone(s.Calls)
	for i, c := range s.Calls {
		s.Calls[i].CanLeave = c.control.CanLeave()
	}
	return &s
}

// NoteQuietly keeps a message for the scrollback, and makes no Notice of it.
func (b *Board) NoteQuietly(message string) { b.change(func(s *State) { s.addNote(message) }) }

// Keep holds the records of some runs in the state, and reports whether it had to read one.
func (b *Board) Keep(ids []record.ID) (hasRead bool) {
	b.mu.Lock()
	engine := b.state.Engine
	b.kept = ids
	lacking := slices.DeleteFunc(slices.Clone(ids), func(id record.ID) bool { return b.state.Runs[id] != nil })
	b.mu.Unlock()
	for _, id := range lacking {
		run, err := engine.Load(id)
		if err != nil {
			gone := record.CodeInfra.Errorf("the run is no longer stored")
			run = record.Run{ID: id, Status: record.Error, Error: gone}
		}
		b.change(func(s *State) {
			if s.Runs[id] == nil {
				s.updateRecord(run)
			}
		})
	}
	return len(lacking) > 0
}

// SizeTerminals says how large the stages' terminals are to start, for the runs of a call.
func (b *Board) SizeTerminals(terminalFor func(runs []record.Run) proc.Size) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.terminalFor = terminalFor
}
