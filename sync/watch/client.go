package watch

import (
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"devtask/internal/crash"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/internal/self"
	"devtask/internal/socket"
)

const (
	// protocolVersion is part of a watcher's name. It changes with the requests, and with the formula of scan.Sum.
	protocolVersion = 1
	// largeTree is the number of files from which a tree is worth a watcher.
	largeTree = 10_000
	// answerTimeout is how long a watcher may take, before the call does without it.
	answerTimeout = 500 * time.Millisecond
	// socketsName is the directory of a repository's watchers, in devtask's own.
	socketsName = "watchers"
)

// Client is the [scan.Journal] of a checkout's watcher process, for one call. It starts the watcher when it is
// asked to watch a large tree. After any failure it knows nothing, so the call scans.
type Client struct {
	procs            *proc.Runner
	checkout, socket string

	mu                  sync.Mutex
	conn                net.Conn
	requests            *gob.Encoder
	answers             *gob.Decoder
	hasDialed, isBroken bool
}

// NewClient connects to nothing yet. Home is devtask's directory in the repository.
func NewClient(procs *proc.Runner, home, checkout string) *Client {
	// In another mount namespace, such as a container's, the same path may be other files.
	namespace, _ := os.Readlink("/proc/self/ns/mnt")
	key := sha256.Sum256(fmt.Append(nil, protocolVersion, os.Getuid(), namespace, checkout))
	name := fmt.Sprintf("%x", key[:6])
	return &Client{procs: procs, checkout: checkout, socket: filepath.Join(home, socketsName, name)}
}

// Sums implements [scan.Journal].
func (c *Client) Sums(root, dir string, trust scan.Trust) (sums scan.Sums) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.hasDialed {
		c.dial()
	}
	if !c.send(request{Root: root, Dir: dir, Trust: trust}) || !c.check(c.answers.Decode(&sums)) {
		return nil
	}
	return sums
}

// Watch implements [scan.Journal].
func (c *Client) Watch(root string, dirs []string, files int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dial(); c.conn == nil && !c.isBroken && files >= crash.Threshold(largeTree) {
		c.start()
	}
	const perRequest = 4096 // which bounds the watcher's buffer, and how long others wait for it
	for part := range slices.Chunk(dirs, perRequest) {
		c.send(request{Root: root, Watch: part})
	}
}

func (c *Client) dial() {
	if c.hasDialed = true; c.conn == nil && !c.isBroken && disk.Exists(c.socket) {
		if conn, err := socket.Dial(filepath.Split(c.socket)); err == nil {
			c.use(conn)
		}
	}
}

func (c *Client) start() {
	program, err := self.Path()
	if !c.check(err) || !c.check(os.MkdirAll(filepath.Dir(c.socket), 0o700)) {
		return
	}
	// It gets no variables: they may hold secrets, and mark it as a process of a run.
	started, err := c.procs.Detach([]string{program, self.WatcherArg, c.checkout, c.socket}, proc.Env{}, nil)
	if c.check(err) {
		started.Release()
		c.use(started.Conn)
	}
}

func (c *Client) use(conn net.Conn) {
	c.conn, c.requests, c.answers = conn, gob.NewEncoder(conn), gob.NewDecoder(conn)
}

func (c *Client) send(r request) (isSent bool) {
	return c.conn != nil && c.check(c.conn.SetDeadline(time.Now().Add(answerTimeout))) && c.check(c.requests.Encode(r))
}

// check gives the watcher up after an error. A late answer would be taken for that of the next request.
func (c *Client) check(err error) (isOK bool) {
	if err != nil && c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
	c.isBroken = c.isBroken || err != nil
	return err == nil
}

// StopWatchers ends the watchers of all checkouts of a repository, and waits for those that answer. One that does
// not ends when it finds its socket gone.
func StopWatchers(home disk.Area) error {
	dir := home.Path(socketsName)
	for _, name := range socket.Names(dir) {
		c := &Client{socket: filepath.Join(dir, name)}
		if !strings.HasSuffix(name, lockSuffix) {
			c.dial()
		}
		if c.send(request{Stop: true}) {
			_, _ = io.Copy(io.Discard, c.conn)
			_ = c.conn.Close()
		}
	}
	return home.Remove(dir)
}
