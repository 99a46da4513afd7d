package watch

import (
	"errors"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"devtask/internal/scan"
)

const (
	// shortestPause is the least time between two rounds of reading, so that a busy directory costs little.
	shortestPause = 20 * time.Millisecond
	// A rescan comes after rescanInterval, or after rescanFactor times as long as the last one took if that is
	// longer.
	rescanInterval = 10 * time.Second
	rescanFactor   = 200
	// rereadFactor is the same for reading everything after invalidateAll.
	rereadFactor = 10
)

func (j *Journal) readInBackground() {
	left := allowedWatches() - watchesInUse()
	j.mu.Lock()
	j.limit = min(j.limit, left/2)
	j.mu.Unlock()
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
		j.pause(min(max(shortestPause, 4*time.Since(started)), 10*shortestPause))
	}
}

func (j *Journal) pause(length time.Duration) {
	select {
	case <-j.closed:
	case <-time.After(length):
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
	if j.isAllInvalid { // events may have been lost, so each parent must be watched anew before its children
		wait := time.Until(j.nextReread)
		j.mu.Unlock()
		j.pause(wait)
		defer j.delayReread(time.Now())
		j.mu.Lock()
		j.isAllInvalid, j.queue = false, nil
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
	hasChanged := false
	for _, d := range queue {
		hasChanged = j.read(d) || hasChanged
	}
	if hasChanged {
		signal(j.changed)
	}
}

// delayReread bounds what steady writes to a hard-linked file can cost. Runs scan meanwhile.
func (j *Journal) delayReread(started time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.nextReread = time.Now().Add(rereadFactor * time.Since(started))
}

// read computes a directory's own digest. It reports whether that has changed without an event.
func (j *Journal) read(d *dir) (hasChanged bool) {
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
	hasChanged = isNew || d.isCurrent && own != d.own
	d.own, d.hasLinks, d.isCurrent, d.subdirs = own, hasLinks, err == nil && isTrusted, 0
	for i := range listing.Children {
		if listing.Children[i].IsDir() {
			d.subdirs++
		}
	}
	d.forgetTotal()
	return hasChanged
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
	if j.watched[d.watch] != d && len(j.watched) >= j.limit { // it was queued before the limit was known
		j.isFull = true
		j.drop(d)
		_ = unix.Close(fd)
		return -1, false
	}
	watch, err := unix.InotifyAddWatch(j.inotify, descriptorPath(fd), eventMask)
	if other := j.watched[int32(watch)]; err == nil && other != nil && other != d { // it has been moved here
		delete(j.watched, other.watch)
		j.drop(other)
	}
	if errors.Is(err, unix.ENOSPC) {
		j.releaseWatches()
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

// releaseWatches is for when the user has no watches left. It frees ours, and from now on takes half as many.
func (j *Journal) releaseWatches() {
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
