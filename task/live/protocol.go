package live

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/run"
	"devtask/task/stage"
)

// An owner and its clients exchange lines of JSON over Unix sockets: requests one way, and
// responses the other. There are two kinds of client:
//
//   - A viewer connects to the socket that is named after a run. Its first request names that run, and
//     the first response has the run's whole state. The owner hangs up when the run is over.
//   - The starter is the process that started the owner, whose stdin and stdout are their socket. Its
//     first request has the plans, and it gets the updates of the whole call.
//
// A new request about a run is a field here, and a branch in Control.handle.

const (
	protocolVersion = 1
	// socketsDir, in devtask's directory, has a socket for each run that has an owner.
	socketsDir = "live"
	// maxRequest bounds a line from a viewer, and so a paste.
	maxRequest = 2 << 20
	// maxQueuedRequests is how many may wait for an owner that does not read.
	maxQueuedRequests = 1024
	// screenInterval lets a burst of changes to a screen become one response.
	screenInterval = 4 * time.Millisecond
)

type request struct {
	// Version is set in the first request.
	Version int       `json:"version,omitempty"`
	Run     record.ID `json:"run,omitempty"`
	// IsStop marks a connection that is only there to stop the run, and so is not counted as a viewer.
	IsStop bool `json:"isStop,omitempty"`
	// IsDiff marks a connection that is only there for the live diff of a remote run; see diff.go.
	IsDiff bool `json:"isDiff,omitempty"`

	// Cancel and Hurry are the first and the second Ctrl-C. With no Run, Hurry is for the whole call.
	Cancel bool `json:"cancel,omitempty"`
	Hurry  bool `json:"hurry,omitempty"`

	// These go to the terminal of a stage.
	Stage   string `json:"stage,omitempty"`
	Keys    []byte `json:"keys,omitempty"`
	IsPaste bool   `json:"isPaste,omitempty"`
	Columns int    `json:"columns,omitempty"`
	Rows    int    `json:"rows,omitempty"`

	// The rest are for the whole call, and only the starter's count.

	// Start is an encoded callSpec. The stages' terminals start with the Columns and Rows beside it.
	Start  json.RawMessage `json:"start,omitempty"`
	Signal syscall.Signal  `json:"signal,omitempty"`
	Pause  bool            `json:"pause,omitempty"`
	Resume bool            `json:"resume,omitempty"`
	// Leave lets the call go on after the starter has hung up.
	Leave bool `json:"leave,omitempty"`
}

type response struct {
	run.Update
	// Refusal is the only response to a viewer that is turned away.
	Refusal string `json:"refusal,omitempty"`
	// Diff is the only response to IsDiff. Its pack follows that line, until the owner hangs up.
	Diff *remote.LiveDiff `json:"diff,omitempty"`
	// The starter's last response has a Problem, or else Done and the final records.
	Problem *record.Problem `json:"problem,omitempty"`
	Done    bool            `json:"done,omitempty"`
	Results []record.Run    `json:"results,omitempty"`
}

// client is the end of a connection that sends requests.
type client struct {
	conn      net.Conn
	responses *json.Decoder
	queued    chan request
}

func newClient(conn net.Conn) *client {
	return &client{conn: conn, responses: json.NewDecoder(conn), queued: make(chan request, maxQueuedRequests)}
}

// send waits until the request is written. If that fails, so does the next receive.
func (c *client) send(r request) { _ = json.NewEncoder(c.conn).Encode(r) }

// enqueue leaves a request to sendQueued. It reports false if too many are waiting.
func (c *client) enqueue(r request) bool {
	select {
	case c.queued <- r:
		return true
	default:
		return false
	}
}

func (c *client) sendQueued(until <-chan struct{}) {
	for {
		select {
		case r := <-c.queued:
			if c.send(r); r.Leave {
				c.close()
			}
		case <-until:
			return
		}
	}
}

func (c *client) receive() (r response, err error) {
	err = c.responses.Decode(&r)
	return r, err
}

func (c *client) close() { _ = c.conn.Close() }

// requestReader returns a function that reads one request. It reports false at the end, and for a
// line that is broken or longer than limit.
func requestReader(conn io.Reader, limit int) func() (request, bool) {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, limit)
	return func() (r request, ok bool) {
		ok = lines.Scan() && json.Unmarshal(lines.Bytes(), &r) == nil
		return r, ok
	}
}

// outbox queues the responses for one client, so that a client that is frozen stalls no run. It
// grows only with events and notes.
type outbox struct {
	wake chan struct{}

	mu       sync.Mutex
	queue    []response
	isClosed bool
}

func newOutbox() *outbox { return &outbox{wake: make(chan struct{}, 1)} }

// add returns the length of the queue.
func (o *outbox) add(r response) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.isClosed && !o.merge(r.Update) {
		o.queue = append(o.queue, r)
	}
	notify(o.wake)
	return len(o.queue)
}

// merge adds progress and screens to the run's last queued update, since only the latest count.
func (o *outbox) merge(u run.Update) (isMerged bool) {
	if u.Run == "" || len(u.Events) > 0 {
		return false
	}
	for i, last := range slices.Backward(o.queue) {
		if last.Run == u.Run {
			if u.Progress != nil {
				o.queue[i].Progress = u.Progress
			}
			o.queue[i].Screens = mergeScreens(last.Screens, u.Screens)
			return true
		}
	}
	return false
}

// mergeScreens changes neither map, since updates and states are shared between goroutines.
func mergeScreens(older, newer map[string]*stage.Screen) map[string]*stage.Screen {
	if len(newer) == 0 {
		return older
	}
	merged := make(map[string]*stage.Screen, len(older))
	maps.Copy(merged, older)
	maps.Copy(merged, newer)
	return merged
}

// replace drops all that is queued, in favour of one update.
func (o *outbox) replace(u run.Update) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = []response{{Update: u}}
	notify(o.wake)
}

// close lets writeTo return once the queue is empty.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.isClosed = true
	notify(o.wake)
}

func (o *outbox) take() (queue []response, isLast bool) {
	<-o.wake
	o.mu.Lock()
	defer o.mu.Unlock()
	queue, o.queue = o.queue, nil
	return queue, o.isClosed
}

// writeTo sends responses until the outbox is closed, or the client has gone.
func (o *outbox) writeTo(conn io.Writer) {
	defer o.close()
	out := json.NewEncoder(conn)
	for {
		queue, isLast := o.take()
		for _, r := range queue {
			if out.Encode(r) != nil {
				return
			}
		}
		if isLast {
			return
		}
		if slices.ContainsFunc(queue, func(r response) bool { return len(r.Screens) > 0 }) {
			time.Sleep(screenInterval)
		}
	}
}

func notify(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
