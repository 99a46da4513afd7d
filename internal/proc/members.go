package proc

import (
	"encoding/json"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Where a process can lose or hide its group's id, as on macOS, a Group also tracks the sessions and
// Unix process groups that its members have created.

const (
	// refreshInterval is how often the tracker of a running group reads the process table.
	refreshInterval = 500 * time.Millisecond
	// reuseMargin is less than the time in which a system goes through all its pids.
	reuseMargin = 2 * time.Second
)

// clockTime is a reading of the clock by which the system dates processes.
type clockTime time.Duration

// processInfo is a row of the system's table of processes.
type processInfo struct {
	pid, parent, group, session int
	started                     clockTime
	zombie, stopped             bool
	// used is its processor time, with that of the children it has waited for. It is zero on macOS.
	used time.Duration
}

// session is a session or a Unix process group. Its id is the pid of its leader, and may be reused
// by an unrelated process once the session is empty.
type session struct {
	ID      int       `json:"id"`
	Started clockTime `json:"started"`
	// Seen is when the session was last known to belong to the Group.
	Seen clockTime `json:"seen"`
}

func (s session) has(p processInfo) bool {
	return (p.session == s.ID || p.group == s.ID) && p.started >= s.Started
}

// persists reports whether the id still names this session. The proof is its leader, a process in it
// that started before the id could have been reused, or one that works where only the Group does.
func (s session) persists(table []processInfo, isInside func(pid int) bool) bool {
	leader := slices.IndexFunc(table, func(p processInfo) bool { return p.pid == s.ID })
	if leader >= 0 {
		return table[leader].started == s.Started
	}
	return slices.ContainsFunc(table, func(p processInfo) bool {
		return s.has(p) && (p.started <= s.Seen+clockTime(reuseMargin) || isInside(p.pid))
	})
}

// tracker is shared by all copies of a Group.
type tracker struct {
	// enabled and privateDir are set before the Group is used.
	enabled    bool
	privateDir string

	mu        sync.Mutex
	sessions  []session
	refreshed time.Time
	store     func([]byte)
}

// storedSessions names the pid namespace too: in another, the ids mean nothing.
type storedSessions struct {
	Namespace string    `json:"namespace,omitempty"`
	Sessions  []session `json:"circles"`
}

func (g Group) isTracked() bool { return g.tracker != nil && g.tracker.enabled }

// StoreMembers has store called with a line of JSON whenever the data changes that a later process
// would need to find the members. Nil stops that.
func (g Group) StoreMembers(store func([]byte)) {
	if g.isTracked() {
		g.tracker.mu.Lock()
		defer g.tracker.mu.Unlock()
		g.tracker.store = store
	}
}

// RestoreMembers loads what a dead process stored since the last boot. PrivateDir, if set, is a
// directory in which only the processes of runs work.
func (g *Group) RestoreMembers(data []byte, privateDir string) {
	var stored storedSessions
	if json.Unmarshal(data, &stored) == nil && stored.Namespace == pidNamespace() {
		g.tracker = &tracker{enabled: true, privateDir: privateDir, sessions: stored.Sessions}
	}
}

// track records a child that has not been reaped yet, and refreshes the tracker until stop is called.
func (g Group) track(pid int) (stop func()) {
	if !g.isTracked() {
		return func() {}
	}
	t := g.tracker
	if p, found := infoOf(pid); found {
		t.mu.Lock()
		t.sessions = append(t.sessions, session{ID: pid, Started: p.started, Seen: now()})
		t.save()
		t.mu.Unlock()
	}
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(refreshInterval):
				t.refreshIfDue(g.id)
			}
		}
	}()
	return sync.OnceFunc(func() { close(stopped) })
}

func (t *tracker) save() {
	if t.store != nil {
		data, _ := json.Marshal(storedSessions{Namespace: pidNamespace(), Sessions: t.sessions})
		t.store(append(data, '\n'))
	}
}

// refreshIfDue lets the stages of a run share one read of the process table.
func (t *tracker) refreshIfDue(id groupID) {
	t.mu.Lock()
	due := time.Since(t.refreshed) > refreshInterval/2
	t.mu.Unlock()
	if due {
		t.refresh(id)
	}
}

// refresh updates the sessions, and returns the live members.
func (t *tracker) refresh(id groupID) []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refreshed = time.Now()
	seen := now()
	table := processTable()
	isInside := func(pid int) bool { return t.privateDir != "" && liesIn(t.privateDir, workingDirOf(pid)) }
	t.sessions = slices.DeleteFunc(t.sessions, func(s session) bool { return !s.persists(table, isInside) })
	members := withDescendants(table, func(p processInfo) bool {
		return slices.ContainsFunc(t.sessions, func(s session) bool { return s.has(p) }) || id.includes(groupOf(p.pid))
	})
	var pids []int
	for _, p := range members {
		known := slices.ContainsFunc(t.sessions, func(s session) bool { return s.ID == p.pid })
		if !known && (p.session == p.pid || p.group == p.pid) {
			t.sessions = append(t.sessions, session{ID: p.pid, Started: p.started})
		}
		// A process that now runs as another user cannot be signalled.
		if !p.zombie && syscall.Kill(p.pid, 0) == nil {
			pids = append(pids, p.pid)
		}
	}
	for i := range t.sessions {
		t.sessions[i].Seen = seen
	}
	t.save()
	return pids
}

// withDescendants returns the processes that match and all below them, but never
// this process.
func withDescendants(table []processInfo, matches func(processInfo) bool) []processInfo {
	var found []processInfo
	children := map[int][]processInfo{}
	for _, p := range table {
		switch {
		case p.pid == os.Getpid():
		case matches(p):
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

func processTable() []processInfo {
	var table []processInfo
	for _, pid := range allProcesses() {
		if p, found := infoOf(pid); found {
			table = append(table, p)
		}
	}
	return table
}

func isZombie(pid int) bool {
	p, found := infoOf(pid)
	return !found || p.zombie
}
