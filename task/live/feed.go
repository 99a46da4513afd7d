package live

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"sync"
	"time"

	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
)

const ordersQueued = 1024

// Feed is a viewer's end of a run. No method waits for the owner.
type Feed struct {
	conn    net.Conn
	orders  chan order
	changed chan struct{}
	done    chan struct{}

	mu       sync.Mutex
	run      record.Run
	progress string
	screens  map[string]*stage.Screen
}

// newFeed goes on from an owner's first news, and takes the rest from in.
func newFeed(proj *project.Project, conn net.Conn, in *json.Decoder, first news) *Feed {
	f := &Feed{
		conn: conn, orders: make(chan order, ordersQueued), changed: make(chan struct{}, 1), done: make(chan struct{}),
		screens: map[string]*stage.Screen{},
	}
	f.take(first)
	go f.read(in, proj)
	go f.write(json.NewEncoder(conn))
	return f
}

func (f *Feed) take(latest news) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range latest.Events {
		f.run = f.run.After(e)
	}
	f.progress = latest.Progress
	maps.Copy(f.screens, latest.Screens)
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

func (f *Feed) read(in *json.Decoder, proj *project.Project) {
	defer close(f.done)
	defer f.Close()
	var err error
	for err == nil {
		var latest news
		if err = in.Decode(&latest); err == nil {
			f.take(latest)
		}
	}
	run := f.Run()
	hasViewerLeft := errors.Is(err, net.ErrClosed) || errors.Is(err, io.ErrClosedPipe)
	if run.Status != record.Running || hasViewerLeft {
		return
	}
	// The owner has ended, or was killed; its lease may outlast its socket by a moment.
	for range 100 {
		if !worktree.Alive(proj.Home, string(run.ID)) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	last, err := proj.Load(run.ID)
	if err != nil { // it was still waiting for its turn
		last = run.Settled()
		last.Status = record.Interrupted
	}
	f.take(news{Events: []record.Event{{Record: &last}}})
}

func (f *Feed) write(out *json.Encoder) {
	for {
		select {
		case o := <-f.orders:
			_ = out.Encode(o) // read hears of the end
		case <-f.done:
			return
		}
	}
}

func (f *Feed) send(o order) bool {
	if len(o.Keys) >= longestOrder/2 { // they grow in JSON
		return false
	}
	select {
	case f.orders <- o:
		return true
	default:
		return false
	}
}

// Changed gets a value after any change.
func (f *Feed) Changed() <-chan struct{} { return f.changed }

// Done is closed once nothing more will come.
func (f *Feed) Done() <-chan struct{} { return f.done }

// Run is the record as it is now.
func (f *Feed) Run() record.Run {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.run
}

// Progress is the line of the step that is under way, if it has one.
func (f *Feed) Progress() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.progress
}

// Screen is nil unless the stage is running and takes keys.
func (f *Feed) Screen(name string) *stage.Screen {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.run.Status != record.Running {
		return nil
	}
	return f.screens[name]
}

// Type sends keys to a stage. It reports false if they cannot be queued.
func (f *Feed) Type(name string, keys []byte) bool { return f.send(order{Stage: name, Keys: keys}) }

// Paste is Type for text that the stage should not take for keys.
func (f *Feed) Paste(name string, text []byte) bool {
	return f.send(order{Stage: name, Keys: text, IsPaste: true})
}

// Resize gives a stage's terminal a size. Of several viewers, the last has its way.
func (f *Feed) Resize(name string, columns, rows int) {
	f.send(order{Stage: name, Columns: columns, Rows: rows})
}

// Cancel acts as Ctrl-C on the run.
func (f *Feed) Cancel() { f.send(order{Cancel: true}) }

// Hurry acts as a second Ctrl-C.
func (f *Feed) Hurry() { f.send(order{Hurry: true}) }

// Close leaves the run to go on.
func (f *Feed) Close() {
	if f.conn != nil {
		_ = f.conn.Close()
	}
}
