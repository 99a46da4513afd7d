package watch

import (
	"errors"
	"os"
	"path"
	"strconv"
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
	// isInDoubt is set when any directory may have changed without an event, until all have been queued.
	isInDoubt bool
	isFull    bool
}

type fileID struct{ device, inode uint64 }

func idOf(stat *unix.Stat_t) fileID { return fileID{stat.Dev, stat.Ino} }

// root is the top of a tree. Its descriptor follows it through a rename, and keeps its inode from being reused.
type root struct {
	id  fileID
	fd  int
	top *dir
}

// NewJournal starts a journal that watches nothing yet. It takes at most half of the user's inotify watches, which
// editors need too.
func NewJournal() (*Journal, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("inotify_init1", err)
	}
	allowed, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches") // without it nothing is watched
	limit, _ := strconv.Atoi(strings.TrimSpace(string(allowed)))
	j := &Journal{
		changed: make(chan struct{}, 1), wake: make(chan struct{}, 1), closed: make(chan struct{}),
		events: os.NewFile(uintptr(fd), "inotify"), inotify: fd, buffer: make([]byte, 64<<10), mounts: openMounts(),
		roots: map[fileID]*root{}, watched: map[int32]*dir{}, limit: limit / 2,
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
		j.doubt()
	}
	d := r.top.find(rel)
	if d == nil {
		return nil
	}
	answer := func(d *dir) scan.Sum {
		if d.total(); j.isInDoubt || d.hasLinksBelow && trust != scan.WithHardLinks {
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
		j.doubt()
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

func (j *Journal) doubt() {
	j.isInDoubt = true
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

const (
	// shortestPause is the least time between two rounds of reading, so that a busy directory costs little.
	shortestPause = 20 * time.Millisecond
	// A rescan comes after rescanInterval, or after rescanFactor times as long as the last one took if that is
	// longer.
	rescanInterval = 10 * time.Second
	rescanFactor   = 200
)

func (j *Journal) readInBackground() {
	rescan := time.NewTimer(rescanInterval)
	defer rescan.Stop()
	for {
		var started time.Time
		select {
		case <-j.closed:
			return
		case <-j.wake:
			started = time.Now()
			j.readQueued()
		case <-rescan.C:
			started = time.Now()
			j.rescan()
			rescan.Reset(max(rescanInterval, rescanFactor*time.Since(started)))
		}
		select {
		case <-j.closed:
		case <-time.After(min(max(shortestPause, 4*time.Since(started)), 10*shortestPause)):
		}
	}
}

// rescan reads every directory again, for what no event reports: a write through a mapping that is still open, or
// through a hard link elsewhere. The digests stay in use meanwhile.
func (j *Journal) rescan() {
	j.mu.Lock()
	for _, r := range j.roots {
		var stat unix.Stat_t
		if unix.Fstat(r.fd, &stat) != nil || stat.Nlink == 0 {
			j.drop(r.top)
		} else {
			r.top.walk(j.enqueue)
		}
	}
	j.mu.Unlock()
	j.readQueued()
}

func (j *Journal) readQueued() {
	j.mu.Lock()
	if j.isInDoubt { // events may have been lost, so each parent must be watched anew before its children
		j.isInDoubt, j.queue = false, nil
		for _, r := range j.roots {
			r.top.walk(func(d *dir) {
				d.isQueued = false
				j.invalidate(d)
			})
		}
	}
	queue := j.queue
	j.queue = nil
	j.mu.Unlock()
	isNews := false
	for _, d := range queue {
		isNews = j.read(d) || isNews
	}
	if isNews {
		signal(j.changed)
	}
}

// read computes a directory's own digest. It reports whether that is news that no event has brought.
func (j *Journal) read(d *dir) (isNews bool) {
	j.mu.Lock()
	d.isQueued = false
	fd, isNew := j.openWatched(d)
	j.mu.Unlock()
	if fd < 0 {
		return false
	}
	listing, hasLinks, err := scan.ReadDir(fd, d.parent == nil)
	isTrusted := isLocal(fd)
	_ = unix.Close(fd)

	j.mu.Lock()
	defer j.mu.Unlock()
	if d.isQueued || d.isDropped { // an event came meanwhile
		return isNew
	}
	own := listing.OwnSum()
	isNews = isNew || d.isCurrent && own != d.own
	d.own, d.hasLinks, d.isCurrent, d.subdirs = own, hasLinks, err == nil && isTrusted, 0
	for i := range listing.Children {
		if listing.Children[i].IsDir() {
			d.subdirs++
		}
	}
	d.forgetTotal()
	return isNews
}

// openWatched opens a directory and makes sure that its watch is on that inode. It drops one for which that fails,
// and returns -1.
func (j *Journal) openWatched(d *dir) (fd int, isNew bool) {
	if d.isDropped || j.roots == nil {
		return -1, false
	}
	fd, err := unix.Openat(d.root.fd, d.path(), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		j.drop(d)
		return -1, false
	}
	watch, err := unix.InotifyAddWatch(j.inotify, descriptorPath(fd), eventMask)
	if other := j.watched[int32(watch)]; err == nil && other != nil && other != d { // it has been moved here
		delete(j.watched, other.watch)
		j.drop(other)
	}
	if errors.Is(err, unix.ENOSPC) {
		j.giveWay()
	}
	if err != nil || d.isDropped {
		j.drop(d)
		_ = unix.Close(fd)
		return -1, false
	}
	if isNew = j.watched[int32(watch)] != d; isNew {
		j.unwatch(d)
		d.watch = int32(watch)
		j.watched[d.watch] = d
	}
	return fd, isNew
}

// giveWay is for when the user has no watches left. It frees ours, and from now on takes half as many.
func (j *Journal) giveWay() {
	j.limit, j.isFull = len(j.watched)/2, true
	for _, r := range j.roots {
		j.drop(r.top)
	}
	signal(j.changed)
}

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// isLocal reports whether every write to a directory's file system passes through this kernel.
func isLocal(fd int) bool {
	const zfs = 0x2fc12fc1
	var stat unix.Statfs_t
	if unix.Fstatfs(fd, &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs:
		return true
	}
	return false
}
