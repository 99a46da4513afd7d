package live

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/task/stage"
	"devtask/worktree"
)

// State is a run's record, with what only a live run has.
type State struct {
	record.Run
	// Progress is the line of the step that is under way, if it has one.
	Progress string
	Screens  map[string]*stage.Screen
}

// With is the state after an update.
func (s State) With(u run.Update) State {
	for _, e := range u.Events {
		s.Run, s.Progress = s.After(e), ""
	}
	if u.Progress != nil {
		s.Progress = *u.Progress
	}
	s.Screens = mergeScreens(s.Screens, u.Screens)
	return s
}

// AsUpdate is the update that leads to this state from any earlier one.
func (s State) AsUpdate() run.Update {
	whole := record.Event{Version: record.Version, Run: s.ID, Record: &s.Run}
	return run.Update{Run: s.ID, Events: []record.Event{whole}, Progress: &s.Progress, Screens: s.Screens}
}

// Screen is nil unless the stage is running and takes keys.
func (s State) Screen(name string) *stage.Screen {
	if s.Status != record.Running {
		return nil
	}
	return s.Screens[name]
}

// Input sends the user's keys to one run. No method waits for the run or its owner.
type Input struct {
	run  record.ID
	send func(request) bool
}

// Type sends keys to a stage. It reports false if they cannot be queued.
func (in *Input) Type(name string, keys []byte) bool { return in.sendKeys(name, keys, false) }

// Paste is Type for text that the stage should not take for keys.
func (in *Input) Paste(name string, text []byte) bool { return in.sendKeys(name, text, true) }

func (in *Input) sendKeys(name string, keys []byte, isPaste bool) bool {
	fits := len(keys) < maxRequest/2 // they grow in JSON
	return fits && in.send(request{Run: in.run, Stage: name, Keys: keys, IsPaste: isPaste})
}

// Resize gives a stage's terminal a size. Of several viewers, the last one wins.
func (in *Input) Resize(name string, columns, rows int) {
	in.send(request{Run: in.run, Stage: name, Columns: columns, Rows: rows})
}

// Cancel acts as Ctrl-C on the run.
func (in *Input) Cancel() { in.send(request{Run: in.run, Cancel: true}) }

// Hurry acts as a second Ctrl-C.
func (in *Input) Hurry() { in.send(request{Run: in.run, Hurry: true}) }

// Feed is a viewer's connection to a run.
type Feed struct {
	*Input
	// owner is nil for a run that was over already.
	owner   *client
	changed chan struct{}
	done    chan struct{}

	mu    sync.Mutex
	state State
}

// newFeed goes on from the state in an owner's first response.
func newFeed(proj *project.Project, owner *client, first State) *Feed {
	f := &Feed{
		Input: &Input{run: first.ID, send: owner.enqueue}, owner: owner, state: first,
		changed: make(chan struct{}, 1), done: make(chan struct{}),
	}
	notify(f.changed)
	go f.read(proj)
	go owner.sendQueued(f.done)
	return f
}

func finishedFeed(final record.Run) *Feed {
	f := &Feed{
		Input: &Input{send: func(request) bool { return false }}, state: State{Run: final}, done: make(chan struct{}),
	}
	close(f.done)
	return f
}

func (f *Feed) update(u run.Update) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state = f.state.With(u)
	notify(f.changed)
}

func (f *Feed) read(proj *project.Project) {
	defer close(f.done)
	defer f.Close()
	next, err := f.owner.receive()
	for ; err == nil; next, err = f.owner.receive() {
		f.update(next.Update)
	}
	last := f.State()
	if hasViewerLeft := errors.Is(err, net.ErrClosed); hasViewerLeft || last.Status != record.Running {
		return
	}
	// The owner has ended, or was killed; its lease may outlast its socket by a moment.
	for range 100 {
		if !worktree.Alive(proj.Home, string(last.ID)) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	stored, err := proj.Load(last.ID)
	if err != nil { // it was still waiting for its turn
		stored = last.Settled()
		stored.Status = record.Interrupted
	}
	f.update(State{Run: stored}.AsUpdate())
}

// Changed gets a value after any change.
func (f *Feed) Changed() <-chan struct{} { return f.changed }

// Done is closed once nothing more will come.
func (f *Feed) Done() <-chan struct{} { return f.done }

// State is the run as it is now.
func (f *Feed) State() State {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state
}

// Forward shows the run after each change, as a console would be shown it, until the feed or ctx ends.
func (f *Feed) Forward(ctx context.Context, show func(run.Update)) {
	for isLive := true; isLive; show(f.State().AsUpdate()) {
		select {
		case <-f.changed:
		case <-f.done:
			isLive = false
		case <-ctx.Done():
			return
		}
	}
}

// Close leaves the run to go on.
func (f *Feed) Close() {
	if f.owner != nil {
		f.owner.close()
	}
}
