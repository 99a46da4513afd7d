package plain

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"syscall"

	"devtask/internal/text"
)

// maxLine is how much of a line waits for its end before it is cut in two.
const maxLine = 64 << 10

// output keeps devtask's own lines in order with the stages' output. Own lines
// are queued, so that a reader who has stopped reading cannot hold up a save;
// a stage's output is written at once, so a slow reader slows the stage.
type output struct {
	stderr io.Writer
	// broken is told when a write fails.
	broken func(syscall.Signal, error)

	queueMu sync.Mutex
	queue   []func()
	// writeMu is held while the queue is being written.
	writeMu sync.Mutex
	midLine atomic.Bool
}

func (o *output) enqueue(write func()) {
	o.queueMu.Lock()
	defer o.queueMu.Unlock()
	o.queue = append(o.queue, write)
	if len(o.queue) == 1 {
		go o.flush()
	}
}

func (o *output) flush() {
	o.writeMu.Lock()
	defer o.writeMu.Unlock()
	for {
		o.queueMu.Lock()
		queue := o.queue
		o.queue = nil
		o.queueMu.Unlock()
		if len(queue) == 0 {
			return
		}
		for _, write := range queue {
			write()
		}
	}
}

// say queues lines for stderr.
func (o *output) say(lines ...string) {
	o.enqueue(func() {
		var b bytes.Buffer
		if len(lines) > 0 && o.midLine.Swap(false) {
			b.WriteByte('\n')
		}
		for _, line := range lines {
			b.WriteString(line + "\n")
		}
		o.write(o.stderr, b.Bytes())
	})
}

func (o *output) write(w io.Writer, data []byte) {
	if len(data) == 0 {
		return
	}
	if _, err := w.Write(data); errors.Is(err, syscall.EPIPE) {
		o.broken(syscall.SIGPIPE, nil)
	} else if err != nil {
		o.broken(0, err)
	}
}

// passThrough is a stage's stream, byte for byte.
type passThrough struct {
	*output
	to io.Writer
	// shared is set if our own lines end up in the same place.
	shared bool
}

func (p passThrough) Write(data []byte) (int, error) {
	p.flush()
	p.write(p.to, data)
	if p.shared && len(data) > 0 {
		p.midLine.Store(data[len(data)-1] != '\n')
	}
	return len(data), nil
}

// prefixed is a stage's stream in whole lines, each with a prefix.
type prefixed struct {
	*output
	to     io.Writer
	prefix string

	// These are guarded by writeMu.
	partial []byte
	lines   []byte
}

func (p *prefixed) Write(data []byte) (int, error) {
	p.flush()
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
	for line := range bytes.Lines(data) {
		p.partial = append(p.partial, line...)
		if line[len(line)-1] == '\n' {
			p.endLine()
		} else if len(p.partial) >= maxLine {
			whole, unfinished := text.CutUnfinished(p.partial)
			p.partial = whole
			p.endLine()
			p.partial = append(p.partial, unfinished...)
		}
		if len(p.lines) >= maxLine {
			p.send()
		}
	}
	p.send()
	return len(data), nil
}

func (p *prefixed) endLine() {
	if len(p.partial) > 0 {
		p.lines = append(p.lines, p.prefix...)
		p.lines = append(p.lines, bytes.TrimSuffix(p.partial, []byte("\n"))...)
		p.lines = append(p.lines, '\n')
		p.partial = p.partial[:0]
	}
}

func (p *prefixed) send() {
	p.write(p.to, p.lines)
	p.lines = p.lines[:0]
}

// finish queues the last line, if it lacked its end.
func (p *prefixed) finish() {
	p.enqueue(func() {
		p.endLine()
		p.send()
	})
}
