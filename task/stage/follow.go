package stage

import (
	"io"
	"os"

	"devtask/internal/text"
)

// Follower reads a log while it is written, from this process or another. It
// only ever reads files, so it cannot slow the stage down.
type Follower struct {
	path       string
	head, ring *os.File
	// cursor counts from the start of the stage's output.
	cursor int64
	// skipped is set while the cursor may be in the middle of a character.
	skipped bool
}

// Follow starts at the beginning of a log, which need not exist yet.
func Follow(path string) *Follower { return &Follower{path: path} }

// Close releases the files.
func (f *Follower) Close() {
	_ = f.head.Close()
	_ = f.ring.Close()
}

// CopyTo writes what is new since the last call. With a positive backlog, it
// skips all but that many bytes, and says so in the output.
func (f *Follower) CopyTo(w io.Writer, backlog int64) (err error) {
	end, oldest := f.extent()
	if backlog > 0 && end-f.cursor > backlog {
		err = f.skipTo(w, max(end-backlog, oldest))
	}
	if f.cursor >= end {
		return err
	}
	buffer := make([]byte, min(end-f.cursor, 128<<10))
	for err == nil && f.cursor < end {
		file := f.head
		offset := f.cursor
		size := min(end-f.cursor, int64(len(buffer)))
		switch {
		case f.ring == nil:
		case f.cursor < headSize:
			size = min(size, headSize-f.cursor)
		default:
			at := (f.cursor - headSize) % tailSize
			file = f.ring
			offset = ringHeader + at
			size = min(size, tailSize-at)
		}
		n, _ := file.ReadAt(buffer[:size], offset)
		if n == 0 {
			break
		}
		if file == f.ring {
			_, oldest = f.extent()
			if f.cursor < oldest { // overwritten under us
				err = f.skipTo(w, oldest)
				continue
			}
		}
		f.cursor += int64(n)
		read := buffer[:n]
		if f.skipped {
			read = read[text.Remnant(read):]
			f.skipped = false
		}
		_, err = w.Write(read)
	}
	return err
}

func (f *Follower) skipTo(w io.Writer, cursor int64) error {
	_, err := io.WriteString(w, gapLine(cursor-f.cursor))
	f.cursor = cursor
	f.skipped = true
	return err
}

// extent returns where the output ends, and the oldest part of the ring that is
// safe from a write in progress. A ring that is open stays readable after sealing.
func (f *Follower) extent() (end, oldest int64) {
	if f.head == nil {
		f.head, _ = os.Open(f.path)
	}
	info, err := f.head.Stat()
	if err != nil {
		return 0, 0
	}
	if f.ring == nil && f.cursor <= headSize && info.Size() >= headSize {
		f.ring, _ = os.Open(f.path + ringSuffix)
		if f.ring == nil {
			info, _ = f.head.Stat() // it may have been sealed just now
		}
	}
	if f.ring == nil {
		return info.Size(), 0
	}
	const inFlight = 1 << 20
	count := ringCount(f.ring)
	return headSize + count, max(0, headSize+count-tailSize+inFlight)
}

// Behind is how many bytes have been written and not yet read.
func (f *Follower) Behind() int64 {
	end, _ := f.extent()
	return end - f.cursor
}
