package watch

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"devtask/internal/scan"
)

const (
	// writeEvents may mean that a file's identity has changed. A close is the only sign of a write to a mapping.
	writeEvents = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_CREATE
	nameEvents  = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO
	eventMask   = writeEvents | nameEvents | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK
	// batchInterval lets events gather, and repeated ones merge, while the kernel's queue is far from full.
	batchInterval = 2 * time.Millisecond
)

// receiveEvents keeps the kernel's queue short, until the journal is closed.
func (j *Journal) receiveEvents() {
	conn, err := j.events.SyscallConn()
	for err == nil {
		err = conn.Read(func(uintptr) bool {
			j.mu.Lock()
			defer j.mu.Unlock()
			return j.drain()
		})
		time.Sleep(batchInterval)
	}
}

// drain handles the events that are queued, and reports whether there were any.
func (j *Journal) drain() (hadAny bool) {
	const mostReads = 64 // a flood must not hold up an answer
	for range mostReads {
		n, err := unix.Read(j.inotify, j.buffer)
		if err != nil || n <= 0 {
			return hadAny
		}
		hadAny = true
		var checked watchedFile
		for events := j.buffer[:n]; len(events) >= unix.SizeofInotifyEvent; {
			field := func(i int) uint32 { return binary.NativeEndian.Uint32(events[4*i:]) }
			end := unix.SizeofInotifyEvent + int(field(3))
			file := watchedFile{j.watched[int32(field(0))], unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])}
			j.handle(file, field(1), &checked)
			events = events[end:]
		}
	}
	j.invalidateAll()
	return true
}

// watchedFile is what an event names. The name is empty for the directory itself.
type watchedFile struct {
	dir  *dir
	name string
}

// handle takes in one event. Checked is the last file that was found to have no other link.
func (j *Journal) handle(file watchedFile, mask uint32, checked *watchedFile) {
	d := file.dir
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		j.invalidateAll()
		return
	case d == nil:
		return
	case mask&(unix.IN_IGNORED|unix.IN_UNMOUNT) != 0:
		j.drop(d)
		return
	}
	j.invalidate(d)
	signal(j.changed)
	if child := d.children[file.name]; child != nil && mask&nameEvents != 0 {
		j.drop(child)
	}
	// The file's other names have changed too, and we do not know where they are.
	if mask&writeEvents != 0 && mask&unix.IN_ISDIR == 0 && file != *checked && !j.isAllInvalid {
		*checked = file
		if scan.IsHardLinked(descriptorPath(d.root.fd) + "/" + d.path() + "/" + file.name) {
			j.invalidateAll()
		}
	}
}
