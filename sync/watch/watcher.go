package watch

import (
	"encoding/gob"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"time"

	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/internal/self"
	"devtask/internal/socket"
)

const (
	// idleTimeout is how long a watcher lives without a request.
	idleTimeout = 30 * time.Minute
	// checkInterval is how often it looks whether its checkout and its socket are still there.
	checkInterval = time.Second
	lockSuffix    = ".lock"
)

// request asks for Sums, unless it has Watch or Stop. Only Sums has an answer.
type request struct {
	Root, Dir string
	Trust     scan.Trust
	Watch     []string
	Stop      bool
}

// Enter returns at once, unless args are those of a watcher process. Its stdin is a connection to its starter.
func Enter(args []string) {
	if len(args) != 4 || args[1] != self.WatcherArg {
		return
	}
	proc.CloseInherited()
	debug.SetGCPercent(25) // nearly all of its memory is live, and it has time
	w := watcher{checkout: args[2], socket: args[3], idleTimeout: idleTimeout}
	if w.run(os.Stdin) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// watcher serves one Journal to the devtask processes of a checkout. It owns no run and no worktree, so it may
// end at any moment.
type watcher struct {
	checkout, socket string
	idleTimeout      time.Duration

	journal *Journal
	isUsed  atomic.Bool
	stop    chan struct{}
}

func (w *watcher) run(starter io.ReadWriteCloser) (err error) {
	dir, name := filepath.Split(w.socket)
	lock, err := os.OpenFile(w.socket+lockSuffix, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err = disk.TryLock(lock); err != nil {
		return err
	}
	if w.journal, err = NewJournal(); err != nil {
		return err
	}
	defer w.journal.Close()
	_ = os.Remove(w.socket) // a killed watcher leaves it
	listener, err := socket.Listen(dir, []string{name})
	if err != nil {
		return err
	}
	ours := scan.Lstat(w.socket)
	w.stop = make(chan struct{}, 1)
	go w.serve(starter)
	go w.accept(listener)
	isOurs := func() bool { return scan.Lstat(w.socket) == ours }
	w.wait(func() bool { return isOurs() && disk.IsDir(w.checkout) })
	if isOurs() { // else its name may be another watcher's by now
		listener.Close()
	}
	return nil
}

func (w *watcher) wait(isNeeded func() bool) {
	for lastUsed := time.Now(); isNeeded() && time.Since(lastUsed) < w.idleTimeout; {
		select {
		case <-w.stop:
			return
		case <-time.After(checkInterval):
		}
		if w.isUsed.Swap(false) {
			lastUsed = time.Now()
		}
	}
}

func (w *watcher) accept(listener *socket.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			signal(w.stop)
			return
		}
		go w.admit(listener, conn)
	}
}

func (w *watcher) admit(listener *socket.Listener, conn *net.UnixConn) {
	if listener.Admit(conn) != nil {
		_ = conn.Close()
		return
	}
	w.serve(conn)
}

func (w *watcher) serve(conn io.ReadWriteCloser) {
	requests, answers := gob.NewDecoder(conn), gob.NewEncoder(conn)
	for {
		var r request
		err := requests.Decode(&r)
		switch w.isUsed.Store(true); {
		case err != nil:
		case r.Stop: // the connection closes when the process has ended
			signal(w.stop)
		case len(r.Watch) > 0:
			w.journal.Watch(r.Root, r.Watch, 0)
		default:
			err = answers.Encode(w.journal.Sums(r.Root, r.Dir, r.Trust))
		}
		if err != nil {
			_ = conn.Close()
			return
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
