package watch

import (
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"devtask/internal/scan"
)

// Journal keeps the digests of directories current through inotify. It is a [scan.Journal].
//
// A directory's digest is known if the directory was watched before it was read, and no event has named it since.
// The kernel queues an event before the call that caused it returns, and each answer first empties that queue, so
// an answer is never older than its question. Directories are read in the background, never for an answer.
type Journal struct {
	changed, wake, closed chan struct{}
	workers               sync.WaitGroup
	events                *os.File

	mu      sync.Mutex
	inotify int
	buffer  []byte
	mounts  mounts
	roots   map[fileID]*root
	watched map[int32]*dir
	// queue has the directories to read, each after its parent.
	queue []*dir
	// count is the number of directories, and limit the most that it may be.
	count, limit int
	// isAllInvalid is set when any directory may have changed without an event, until all have been queued.
	isAllInvalid bool
	nextReread   time.Time
	isFull       bool
}

type fileID struct{ device, inode uint64 }

func idOf(stat *unix.Stat_t) fileID { return fileID{stat.Dev, stat.Ino} }

// root is the top of a tree. Its descriptor follows it through a rename, and keeps its inode from being reused.
type root struct {
	id  fileID
	fd  int
	top *dir
}

// NewJournal starts a journal that watches nothing yet. It takes at most half of the inotify watches that the user
// has left, since editors need them too.
func NewJournal() (*Journal, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("inotify_init1", err)
	}
	j := &Journal{
		changed: make(chan struct{}, 1), wake: make(chan struct{}, 1), closed: make(chan struct{}),
		events: os.NewFile(uintptr(fd), "inotify"), inotify: fd, buffer: make([]byte, 64<<10), mounts: openMounts(),
		roots: map[fileID]*root{}, watched: map[int32]*dir{}, limit: allowedWatches() / 2,
	}
	j.workers.Go(j.receiveEvents)
	j.workers.Go(j.readInBackground)
	return j, nil
}

// Close releases the watches. Every digest is unknown afterwards.
func (j *Journal) Close() {
	close(j.closed)
	j.mu.Lock()
	for _, r := range j.roots {
		_ = unix.Close(r.fd)
	}
	j.mounts.close()
	j.roots, j.watched, j.inotify = nil, nil, -1
	j.mu.Unlock()
	_ = j.events.Close()
	j.workers.Wait()
}

// Changed signals that a watched directory may have changed, or that new ones are watched from now on.
func (j *Journal) Changed() <-chan struct{} { return j.changed }

// IsFull reports whether it has had to leave a directory out for lack of watches.
func (j *Journal) IsFull() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.isFull
}

// Sums implements [scan.Journal].
func (j *Journal) Sums(root, rel string, trust scan.Trust) scan.Sums {
	var stat unix.Stat_t
	if unix.Lstat(root, &stat) != nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	r := j.roots[idOf(&stat)]
	if r == nil {
		return nil
	}
	j.drain()
	if j.mounts.haveChangedIn(j.roots) {
		j.invalidateAll()
	}
	d := r.top.find(rel)
	if d == nil {
		return nil
	}
	const fewLinkedDirs = 500 // which cost little to read
	r.top.total()
	trustsLinks := trust == scan.WithHardLinks && r.top.linkedDirs > fewLinkedDirs
	answer := func(d *dir) scan.Sum {
		if j.isAllInvalid || d.linkedDirs > 0 && !trustsLinks {
			return scan.UnknownSum
		}
		return d.sum
	}
	sums := make(scan.Sums, len(d.children)+1)
	sums["."] = answer(d)
	for name, child := range d.children {
		sums[name] = answer(child)
	}
	return sums
}

// Watch implements [scan.Journal].
func (j *Journal) Watch(root string, dirs []string, _ int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.drain()
	r := j.rootAt(root)
	if r == nil {
		return
	}
	for _, rel := range dirs {
		parent, name := r.top.find(path.Dir(rel)), path.Base(rel)
		if rel == "." || name == ".." || parent == nil || parent.children[name] != nil || !j.hasRoom() {
			continue
		}
		if parent.children == nil {
			parent.children = map[string]*dir{}
		}
		child := &dir{root: r, parent: parent, name: strings.Clone(name)}
		parent.children[child.name] = child
		parent.forgetTotal()
		j.count++
		j.invalidate(child)
	}
}

func (j *Journal) hasRoom() bool {
	j.isFull = j.isFull || j.count >= j.limit
	return j.count < j.limit
}

// rootAt adds the root if it is new. It is nil for one that cannot be watched.
func (j *Journal) rootAt(top string) *root {
	fd, err := unix.Open(top, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	if known := j.roots[idOf(&stat)]; err != nil || known != nil || j.roots == nil || !j.hasRoom() {
		_ = unix.Close(fd)
		return known
	}
	r := &root{id: idOf(&stat), fd: fd}
	r.top = &dir{root: r}
	j.roots[r.id] = r
	j.count++
	j.invalidate(r.top)
	if j.mounts.update(j.roots) {
		j.invalidateAll()
	}
	return r
}

// invalidate makes a directory's digest unknown until it has been read again.
func (j *Journal) invalidate(d *dir) {
	d.isCurrent = false
	d.forgetTotal()
	j.enqueue(d)
}

func (j *Journal) enqueue(d *dir) {
	if !d.isQueued {
		d.isQueued = true
		j.queue = append(j.queue, d)
		signal(j.wake)
	}
}

func (j *Journal) invalidateAll() {
	j.isAllInvalid = true
	signal(j.wake)
	signal(j.changed)
}

// drop stops watching a directory and all below it. A client adds them again, if it wants them.
func (j *Journal) drop(top *dir) {
	if top.isDropped {
		return
	}
	top.walk(func(d *dir) {
		j.unwatch(d)
		d.isDropped, d.isCurrent, d.hasTotal = true, false, false
		j.count--
	})
	top.children = nil
	if top.parent == nil {
		delete(j.roots, top.root.id)
		_ = unix.Close(top.root.fd)
		return
	}
	delete(top.parent.children, top.name)
	top.parent.forgetTotal()
}

func (j *Journal) unwatch(d *dir) {
	if j.watched[d.watch] == d {
		delete(j.watched, d.watch)
		_, _ = unix.InotifyRmWatch(j.inotify, uint32(d.watch)) // the kernel removes that of a deleted directory
	}
}
