package stage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"unicode/utf8"
	"unsafe"

	"devtask/internal/proc"
	"devtask/internal/text"
)

// A log keeps the first headSize bytes and the last tailSize. While the stage runs, all that follows the
// head goes to a ring buffer in a second file, which starts with the count of bytes written to it. Sealing
// appends that to the head.
const (
	headSize   = 1 << 20
	tailSize   = 32 << 20
	ringSuffix = ".ring"
	ringHeader = 8
)

// log is safe for two streams at once. When the disk fails it stops recording,
// and lets the stage go on.
type log struct {
	mu         sync.Mutex
	path       string
	head, ring *os.File
	// mapped is the ring's file in memory, once the ring has been filled.
	mapped  []byte
	written int64
	err     error
}

func createLog(path string) *log {
	l := &log{path: path}
	l.err = os.MkdirAll(filepath.Dir(path), 0o700)
	if l.err == nil {
		l.head, l.err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	}
	return l
}

func (l *log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = l.write(data)
	}
	return len(data), nil
}

func (l *log) write(data []byte) (err error) {
	if room := min(headSize-l.written, int64(len(data))); room > 0 {
		if _, err = l.head.Write(data[:room]); err != nil {
			return err
		}
		l.written += room
		data = data[room:]
	}
	if len(data) == 0 {
		return nil
	}
	if l.ring == nil {
		l.ring, err = os.OpenFile(l.path+ringSuffix, os.O_CREATE|os.O_RDWR|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
	}
	for len(data) > 0 {
		at := (l.written - headSize) % tailSize
		n := min(tailSize-at, int64(len(data)))
		if l.written == headSize+tailSize {
			// A copy costs much less than a write. By now the file has its whole size, and the disk had room for it.
			l.mapped, _ = syscall.Mmap(int(l.ring.Fd()), 0, ringHeader+tailSize,
				syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
		}
		if err = l.writeRing(data[:n], ringHeader+at); err != nil {
			return err
		}
		l.written += n
		data = data[n:]
	}
	return nil
}

// writeRing stores data, and then the count that includes it.
func (l *log) writeRing(data []byte, offset int64) (err error) {
	var count [ringHeader]byte
	binary.LittleEndian.PutUint64(count[:], uint64(l.written-headSize)+uint64(len(data)))
	if l.mapped != nil && l.copyMapped(data, offset, count) {
		return nil
	}
	l.unmap()
	if _, err = l.ring.WriteAt(data, offset); err == nil {
		_, err = l.ring.WriteAt(count[:], 0)
	}
	return err
}

// copyMapped reports false on a fault, which is how a mapping tells of a full disk or a truncated file.
func (l *log) copyMapped(data []byte, offset int64, count [ringHeader]byte) (copied bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { copied = recover() == nil }()
	copy(l.mapped[offset:], data)
	// An atomic store, so that no follower sees the count before the data.
	atomic.StoreUint64((*uint64)(unsafe.Pointer(&l.mapped[0])), binary.NativeEndian.Uint64(count[:]))
	return true
}

func (l *log) unmap() {
	if l.mapped != nil {
		_ = syscall.Munmap(l.mapped)
		l.mapped = nil
	}
}

func (l *log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.err
	l.err = os.ErrClosed
	_ = l.head.Close()
	if l.ring == nil {
		return err
	}
	l.unmap()
	_ = l.ring.Close()
	return errors.Join(err, Seal(l.path))
}

func ringCount(ring *os.File) int64 {
	var count [ringHeader]byte
	_, _ = ring.ReadAt(count[:], 0) // empty until the first write is complete
	return int64(binary.LittleEndian.Uint64(count[:]))
}

func gapLine(bytes int64) string {
	return fmt.Sprintf("\n[devtask: %s (%d bytes) of output left out here]\n", text.Bytes(bytes), bytes)
}

// Seal makes a log one plain file. It is also for the log of a run that was killed.
func Seal(path string) error {
	ring, err := os.Open(path + ringSuffix)
	if err != nil {
		return nil // the log never outgrew its head
	}
	defer ring.Close()
	head, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	count := ringCount(ring)
	_, err = head.Seek(headSize, io.SeekStart)
	spans := [][2]int64{{0, count}}
	if count > tailSize && err == nil {
		var first int64
		first, err = markGap(head, ring, count)
		spans = [][2]int64{{first, tailSize - first}, {0, count % tailSize}}
		if first < count%tailSize {
			spans = [][2]int64{{first, count%tailSize - first}}
		}
	}
	for _, span := range spans {
		if err == nil {
			_, _ = ring.Seek(ringHeader+span[0], io.SeekStart)
			_, err = io.CopyN(head, ring, span[1])
		}
	}
	if err = errors.Join(err, head.Close()); err != nil {
		return err
	}
	return os.Remove(ring.Name())
}

// markGap ends the head with the line about what was left out, and returns the offset in the ring at which
// the rest begins. The gap includes any UTF-8 character that it would split.
func markGap(head, ring *os.File, count int64) (first int64, err error) {
	var last, next [utf8.UTFMax - 1]byte
	_, _ = head.ReadAt(last[:], headSize-int64(len(last)))
	for i := range next {
		_, _ = ring.ReadAt(next[i:i+1], ringHeader+(count+int64(i))%tailSize)
	}
	_, unfinished := text.CutUnfinished(last[:])
	before, after := int64(len(unfinished)), int64(text.Remnant(next[:]))
	if _, err = head.Seek(headSize-before, io.SeekStart); err == nil {
		_, err = head.WriteString(gapLine(before + count - tailSize + after))
	}
	return (count + after) % tailSize, err
}

// Record creates the local log of a remote stage. A write never fails, and Close reports whether one was lost.
func Record(path string) io.WriteCloser { return createLog(path) }

// recorder puts one stream into its tail and the stage's log. It passes on whole
// characters, so that the other stream never lands in the middle of one.
type recorder struct {
	mu     sync.Mutex
	joiner text.Joiner
	log    *log
	tail   *proc.Tail
}

func newRecorder(l *log) *recorder { return &recorder{log: l, tail: proc.NewTail(tailKept)} }

func (r *recorder) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record(r.joiner.Next(data))
	return len(data), nil
}

func (r *recorder) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record(r.joiner.Rest())
}

func (r *recorder) record(data []byte) {
	_, _ = r.log.Write(data)
	_, _ = r.tail.Write(data)
}
