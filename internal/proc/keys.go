package proc

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"devtask/internal/pty"
)

// Keys is the PTY of a process that takes keyboard input.
type Keys struct {
	master, tty *os.File
}

// typedTerminal opens a PTY with the usual modes: echo, line editing and signals.
func (w *stdio) typedTerminal(size Size, sink io.Writer) (*os.File, error) {
	master, tty, err := w.openTerminal(size, sink)
	if err == nil {
		w.process.keys = &Keys{master: master, tty: tty}
		changeModes(tty, func(modes *unix.Termios) { modes.Iflag |= unix.IUTF8 })
	}
	return tty, err
}

// Keys is nil unless the Spec has Typed.
func (p *Process) Keys() *Keys { return p.keys }

// Write blocks while the process does not read, until the Process is closed.
func (k *Keys) Write(data []byte) (int, error) { return k.master.Write(data) }

// Resize sets the terminal's size. The kernel sends the process SIGWINCH.
func (k *Keys) Resize(size Size) {
	_ = pty.Resize(k.master, size.Columns, size.Rows) // the terminal may be closed by now
}

// IsRaw reports whether the process takes single keys, and not lines.
func (k *Keys) IsRaw() bool { return isRaw(k.master) }

// HasUnread reports whether input is known to be ready that the process has not read.
func (k *Keys) HasUnread() (has bool) {
	if conn, err := k.tty.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // the terminal may be closed by now
			polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			_, pollErr := unix.Poll(polled, 0)
			has = errors.Is(pollErr, syscall.EINTR) || polled[0].Revents&unix.POLLIN != 0
		})
	}
	return has
}

// StopProcessing leaves line feeds as they are, which makes a terminal over ten times faster.
// It fails once the leader has exited.
func (k *Keys) StopProcessing() (stopped bool) {
	return changeModes(k.tty, func(modes *unix.Termios) { modes.Oflag &^= unix.OPOST })
}

// IsReading reports whether the process is known to wait for input. On Linux a read of
// nothing is refused while another is under way; elsewhere only raw mode tells.
func (k *Keys) IsReading() bool {
	if k.IsRaw() {
		return true
	}
	fd, err := unix.Open(k.tty.Name(), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd) //nolint:errcheck // opened for reading
	_, err = unix.Read(fd, nil)
	return errors.Is(err, syscall.EAGAIN)
}

// ProcessorTime is what the process and its descendants have used so far. It is zero where that is not known.
func (p *Process) ProcessorTime() (total time.Duration) {
	children := map[int][]processInfo{}
	var next []processInfo
	for _, pid := range allProcesses() {
		if info, found := infoOf(pid); pid == p.pid {
			next = append(next, info)
		} else if found {
			children[info.parent] = append(children[info.parent], info)
		}
	}
	for len(next) > 0 && next[0].pid != 0 {
		total += next[0].used
		next = append(next[1:], children[next[0].pid]...)
	}
	return total
}
