package proc

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// linger is how long output may stay open after the leader has exited before
	// we conclude that a background child holds it.
	linger = 200 * time.Millisecond
	// pipeSize is also the most that the leader can have left unread.
	pipeSize = 1 << 20
)

// pump carries one output stream to its writer, with back-pressure.
type pump struct {
	source *os.File
	// tty is the slave of a source that is a terminal's master. We keep it open until the leader has exited
	// and its output is read, since macOS discards what is unread soon after the slave's last close.
	tty        *os.File
	sink       io.Writer
	buffer     []byte
	started    time.Time
	lastOutput atomic.Int64
	drained    chan struct{}
}

func newPump(source *os.File, sink io.Writer, bulk bool) *pump {
	size := 16 << 10
	if bulk {
		size = 256 << 10
	}
	return &pump{
		source: source, sink: sink, buffer: make([]byte, size), started: time.Now(), drained: make(chan struct{}),
	}
}

func (p *pump) run() {
	markDrained := sync.OnceFunc(func() { close(p.drained) })
	defer markDrained()
	for holdsTTY := p.tty != nil; ; {
		n, err := p.source.Read(p.buffer)
		p.deliver(n)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			_ = p.source.SetReadDeadline(time.Time{})
			p.takeBuffered()
			if holdsTTY {
				holdsTTY = false
				_ = p.tty.Close()
				_ = p.source.SetReadDeadline(time.Now().Add(linger))
			} else {
				markDrained()
			}
		} else if err != nil { // EOF, or a PTY's EIO
			return
		}
	}
}

// takeBuffered delivers what a slow writer kept us from reading in time.
func (p *pump) takeBuffered() {
	raw, err := p.source.SyscallConn()
	for taken := 0; err == nil && taken < pipeSize; {
		n := 0
		err = raw.Read(func(fd uintptr) bool {
			n, _ = syscall.Read(int(fd), p.buffer)
			return true
		})
		if n <= 0 {
			return
		}
		p.deliver(n)
		taken += n
	}
}

func (p *pump) deliver(n int) {
	if n > 0 {
		p.lastOutput.Store(int64(time.Since(p.started)))
		// A writer that fails must not block the process; its owner cancels it.
		_, _ = p.sink.Write(p.buffer[:n])
	}
}

func (p *pump) leaderExited() {
	deadline := time.Now()
	if p.tty == nil { // else run lingers once it has closed that
		deadline = deadline.Add(linger)
	}
	_ = p.source.SetReadDeadline(deadline)
}

func (p *pump) close() {
	_ = p.source.Close()
	if p.tty != nil {
		_ = p.tty.Close()
	}
}

func (p *pump) silence() time.Duration {
	return time.Since(p.started) - time.Duration(p.lastOutput.Load())
}
