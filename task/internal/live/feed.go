package live

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"devtask/internal/crash"
	"devtask/internal/socket"
	"devtask/internal/text"
	"devtask/task/internal/site"
	"devtask/task/internal/upkeep"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
)

const (
	// answerPatience is how long an owner has for its first news.
	answerPatience = 5 * time.Second
	ordersQueued   = 1024
)

// errGone means that nobody listens for a run.
var errGone = errors.New("the run has no owner")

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

// Attach follows a run of this call.
func (c *Control) Attach(ctx context.Context, s *site.Site, id record.ID) (*Feed, error) {
	if c.hub.find(id) == nil { // it is tethered
		return Attach(ctx, s, id)
	}
	ours, theirs := net.Pipe()
	go c.serve(theirs)
	return follow(ctx, s, ours, id)
}

// Attach follows a run of any process. The feed of one that is over has only its record.
func Attach(ctx context.Context, s *site.Site, id record.ID) (*Feed, error) {
	conn, err := socket.Dial(s.Home.Path(socketsName), string(id))
	switch {
	case err == nil:
		crash.Point("after connecting to an owner")
		return follow(ctx, s, conn, id)
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return ended(s, id, errGone)
	case errors.Is(err, socket.ErrForbidden) || errors.Is(err, fs.ErrPermission):
		return nil, record.CodeRefused.Errorf("%v: it is in the jail, or is another user's", socket.ErrForbidden)
	default:
		return nil, record.CodeInfra.Errorf("cannot reach run %s: %v", id, err)
	}
}

func ended(s *site.Site, id record.ID, cause error) (*Feed, error) {
	run, err := s.Load(id)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, record.CodeUsage.Errorf("run %s never started; to see the runs: devtask runs", id)
	case err != nil:
		return nil, err
	case run.Status == record.Running:
		return nil, record.CodeRefused.Errorf("cannot reach run %s (%v). It may be that of an older devtask, or of "+
			"another machine. Stop it in its own terminal; to read along: devtask logs %[1]s --follow", id, cause)
	}
	f := &Feed{run: run, done: make(chan struct{})}
	close(f.done)
	return f, nil
}

func follow(ctx context.Context, s *site.Site, conn net.Conn, id record.ID) (*Feed, error) {
	f := &Feed{
		conn: conn, orders: make(chan order, ordersQueued), changed: make(chan struct{}, 1), done: make(chan struct{}),
		screens: map[string]*stage.Screen{},
	}
	out, in := json.NewEncoder(conn), json.NewDecoder(conn)
	_ = conn.SetDeadline(time.Now().Add(answerPatience))
	keep := context.AfterFunc(ctx, f.Close)
	var first news
	err := out.Encode(order{Version: wireVersion, Run: id})
	if err == nil {
		err = in.Decode(&first)
	}
	if timeout, ok := errors.AsType[net.Error](err); !keep() || err != nil || first.Refusal != "" {
		f.Close()
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case first.Refusal != "":
			return nil, record.CodeRefused.Errorf("%s", first.Refusal)
		case ok && timeout.Timeout():
			return nil, record.CodeRefused.Errorf(
				"the devtask of run %s does not answer. If it is suspended, bring it back with fg", id)
		}
		return ended(s, id, errGone)
	}
	_ = conn.SetDeadline(time.Time{})
	f.take(first)
	go f.read(in, s)
	go f.write(out)
	return f, nil
}

func (f *Feed) take(latest news) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range latest.Events {
		f.run = f.run.After(e)
	}
	f.progress = latest.Progress
	for name, screen := range latest.Screens {
		f.screens[name] = screen
	}
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

func (f *Feed) read(in *json.Decoder, s *site.Site) {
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
		if !worktree.Alive(s.Home, string(run.ID)) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	last, err := s.Load(run.ID)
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

// Find is the run that a name or the start of an id means, also one that still waits for its turn.
// With no prefix it is the newest that is live, or else the latest.
func Find(s *site.Site, prefix string) (record.ID, error) {
	if prefix == "" {
		runs, _ := s.Runs()
		for _, wanted := range []bool{true, false} {
			for _, run := range runs {
				if run.Status == record.Running && (run.Waiting || !wanted) {
					return run.ID, nil
				}
			}
		}
	}
	run, err := s.FindNamed(prefix)
	if err == nil || prefix == "" {
		return run.ID, err
	}
	queued := slices.DeleteFunc(socket.Names(s.Home.Path(socketsName)), func(name string) bool {
		return !strings.HasPrefix(name, prefix) || slices.Contains(s.Store.IDs(), record.ID(name))
	})
	switch len(queued) {
	case 0:
		return "", err
	case 1:
		return record.ID(queued[0]), nil
	}
	return "", record.CodeUsage.Errorf("%q could be any of the runs %s; give more of the id", prefix, text.List(queued))
}

// Stop acts as Ctrl-C on a run, and returns once it is saved and torn down. When hurry
// closes, the run's grace period ends.
func Stop(ctx context.Context, s *site.Site, id record.ID, hurry <-chan struct{}) (record.Run, error) {
	f, err := Attach(ctx, s, id)
	if err != nil {
		return record.Run{}, err
	}
	defer f.Close()
	f.Cancel()
	for waiting := true; waiting; {
		select {
		case <-f.Done():
			waiting = false
		case <-hurry:
			f.Hurry()
			hurry = nil
		case <-ctx.Done():
			return f.Run(), context.Cause(ctx)
		}
	}
	if f.Run().Status != record.Orphaned {
		return f.Run(), nil
	}
	upkeep.RecoverOrphans(ctx, s)
	return s.Load(id)
}
