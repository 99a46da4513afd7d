package proc

import (
	"encoding/json"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Where a process can shed or hide its mark, as on macOS, a family also keeps a
// roll of the sessions and process groups that its members have made.

const (
	// rollInterval is how often a live family's roll is brought up to date.
	rollInterval = 500 * time.Millisecond
	// reuseMargin is less than the time in which a system goes through all its pids.
	reuseMargin = 2 * time.Second
)

// moment is a reading of the clock by which the system dates processes.
type moment time.Duration

// processInfo is a row of the system's table of processes.
type processInfo struct {
	pid, parent, group, session int
	started                     moment
	zombie, stopped             bool
}

// circle is a session or a process group. Its id is the pid of the member that
// made it, and may be a stranger's once the circle has been empty.
type circle struct {
	ID      int    `json:"id"`
	Started moment `json:"started"`
	// Seen is when the circle was last known to be the family's.
	Seen moment `json:"seen"`
}

func (c circle) has(p processInfo) bool {
	return (p.session == c.ID || p.group == c.ID) && p.started >= c.Started
}

// persists reports whether the id still names this circle. The proof is its maker,
// or a process in it that began before the id could have been reused, or that
// works where only the family does.
func (c circle) persists(table []processInfo, isInside func(pid int) bool) bool {
	maker := slices.IndexFunc(table, func(p processInfo) bool { return p.pid == c.ID })
	if maker >= 0 {
		return table[maker].started == c.Started
	}
	return slices.ContainsFunc(table, func(p processInfo) bool {
		return c.has(p) && (p.started <= c.Seen+moment(reuseMargin) || isInside(p.pid))
	})
}

type roll struct {
	mu      sync.Mutex
	circles []circle
	called  time.Time
	store   func([]byte)
	private string
}

// storedRoll names the pid namespace too: in another, the ids mean nothing.
type storedRoll struct {
	Namespace string   `json:"namespace,omitempty"`
	Circles   []circle `json:"circles"`
}

// rolls has the roll of each family that needs one. A Family is only a number,
// since it is stored and inherited.
var rolls = struct {
	sync.Mutex
	of map[Group]*roll
}{of: map[Group]*roll{}}

func (f Group) roll(create bool) *roll {
	rolls.Lock()
	defer rolls.Unlock()
	if create && rolls.of[f] == nil {
		rolls.of[f] = &roll{}
	}
	return rolls.of[f]
}

// StoreMembers has store called, with a line of JSON, whenever there is news of the
// family that a later process would need in order to find its members.
func (f Group) StoreMembers(store func([]byte)) {
	if !markHolds() {
		f.roll(true).store = store
	}
}

// RestoreMembers takes what a dead process stored since the last boot. Private, if
// set, is a folder in which only the processes of runs work.
func (f Group) RestoreMembers(data []byte, private string) {
	var stored storedRoll
	if json.Unmarshal(data, &stored) == nil && stored.Namespace == pidNamespace() {
		r := f.roll(true)
		r.circles = stored.Circles
		r.private = private
	}
}

// Forget drops the roll, after which nothing more is stored.
func (f Group) Forget() {
	if r := f.roll(false); r != nil {
		r.mu.Lock()
		r.store = nil
		r.mu.Unlock()
	}
	rolls.Lock()
	defer rolls.Unlock()
	delete(rolls.of, f)
}

// enrol notes a child that has not been reaped yet, and keeps the roll up to date
// until the returned function is called.
func (f Group) enrol(pid int) (stop func()) {
	if f == 0 || markHolds() {
		return func() {}
	}
	r := f.roll(true)
	if p, found := infoOf(pid); found {
		r.mu.Lock()
		r.circles = append(r.circles, circle{ID: pid, Started: p.started, Seen: now()})
		r.save()
		r.mu.Unlock()
	}
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(rollInterval):
				r.callIfDue(f)
			}
		}
	}()
	return sync.OnceFunc(func() { close(stopped) })
}

func (r *roll) save() {
	if r.store != nil {
		data, _ := json.Marshal(storedRoll{Namespace: pidNamespace(), Circles: r.circles})
		r.store(append(data, '\n'))
	}
}

// callIfDue lets the stages of a run share one look at the table.
func (r *roll) callIfDue(f Group) {
	r.mu.Lock()
	due := time.Since(r.called) > rollInterval/2
	r.mu.Unlock()
	if due {
		r.call(f)
	}
}

// call returns the live members, and brings the circles up to date.
func (r *roll) call(f Group) []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.called = time.Now()
	seen := now()
	table := processTable()
	isInside := func(pid int) bool { return r.private != "" && liesIn(r.private, workingDirOf(pid)) }
	r.circles = slices.DeleteFunc(r.circles, func(c circle) bool { return !c.persists(table, isInside) })
	members := withDescendants(table, func(p processInfo) bool {
		return slices.ContainsFunc(r.circles, func(c circle) bool { return c.has(p) }) || f.includes(familyOf(p.pid))
	})
	var pids []int
	for _, p := range members {
		known := slices.ContainsFunc(r.circles, func(c circle) bool { return c.ID == p.pid })
		if !known && (p.session == p.pid || p.group == p.pid) {
			r.circles = append(r.circles, circle{ID: p.pid, Started: p.started})
		}
		// What has become another user's is not ours to stop.
		if !p.zombie && syscall.Kill(p.pid, 0) == nil {
			pids = append(pids, p.pid)
		}
	}
	for i := range r.circles {
		r.circles[i].Seen = seen
	}
	r.save()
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
