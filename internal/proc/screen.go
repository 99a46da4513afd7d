package proc

import (
	"bytes"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Screen is a writer whose output is shown on a terminal.
type Screen interface {
	io.Writer
	// Size is the room that the output has there now.
	Size() Size
}

// Screens give a process a terminal of its own for each stream that is shown on one. If
// both have the same Screen they share a terminal, and both go to the Spec's Stdout.
type Screens struct{ Stdout, Stderr Screen }

// screenPTY is the terminal of a stream that has a Screen.
type screenPTY struct {
	process *Process
	screen  Screen
	master  *os.File
	sink    io.Writer
	// pager is the last one that was found. fresh counts the output since its last key.
	pager, fresh int
}

// shownOutput is a pipe if there is no screen, or no free PTY.
func (w *stdio) shownOutput(screen Screen, sink io.Writer) (*os.File, error) {
	if screen == nil {
		return w.output(sink)
	}
	s := &screenPTY{process: w.process, screen: screen, sink: sink}
	master, tty, err := w.terminal(screen.Size(), s)
	if err != nil {
		return w.output(sink)
	}
	s.master = master
	w.process.screens = append(w.process.screens, s)
	return tty, nil
}

// Write presses keys for a less or more that a command starts by name. Those read their keys from this PTY,
// and would wait for ever.
func (s *screenPTY) Write(data []byte) (int, error) {
	n, err := s.sink.Write(data)
	if key := s.keyAfter(data); key != "" && isRaw(s.master) && s.hasPager() {
		s.fresh = 0
		// A plain Write would block on a full terminal.
		control(s.master, func(fd int) { _, _ = syscall.Write(fd, []byte(key)) })
	}
	return n, err
}

// keyAfter returns the key to press if data ends in a pager's prompt, and else "".
func (s *screenPTY) keyAfter(data []byte) string {
	const row = 80
	lastLine := data[bytes.LastIndexByte(data, '\n')+1:]
	s.fresh += len(data)
	if len(lastLine) < len(data) {
		s.fresh = row
	}
	switch {
	case bytes.Contains(lastLine, []byte("(END)\x1b[")): // the command has options of its own
		return "q"
	case len(lastLine) == 0 || s.fresh < row: // a key that brought no page must not bring another
		return ""
	default: // unlike a space, this confirms nothing in a program that reads it later
		return "z"
	}
}

func (s *screenPTY) hasPager() bool {
	isPager := func(pid int) bool {
		session, err := unix.Getsid(pid)
		return err == nil && session == s.process.pid &&
			slices.Contains([]string{"less", "more", "pager"}, nameOf(pid))
	}
	if s.pager != 0 && isPager(s.pager) {
		return true
	}
	s.pager = 0
	pids := allProcesses()
	if i := slices.IndexFunc(pids, isPager); i >= 0 {
		s.pager = pids[i]
	}
	return s.pager != 0
}

// resize reports whether the size has changed.
func (s *screenPTY) resize() (changed bool) {
	size := s.screen.Size()
	wanted := unix.Winsize{Col: uint16(size.Columns), Row: uint16(size.Rows)}
	control(s.master, func(fd int) {
		now, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ)
		changed = err == nil && *now != wanted && unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &wanted) == nil
	})
	return changed
}

// followScreens keeps the terminals at their screens' sizes until the process ends.
func (p *Process) followScreens() {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH, syscall.SIGCONT) // a stopped job hears of no resize
	defer signal.Stop(resized)
	for {
		for _, s := range p.screens {
			if s.resize() {
				// The kernel tells only those whose controlling terminal it is.
				_ = syscall.Kill(-p.pid, syscall.SIGWINCH)
			}
		}
		select {
		case <-resized:
		case <-p.done:
			return
		}
	}
}
