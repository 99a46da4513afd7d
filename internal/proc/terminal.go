package proc

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// lentTerminal remembers how a terminal was before a process got it.
type lentTerminal struct {
	fd    int
	modes *unix.Termios
	// ours is false when devtask is not the terminal's foreground job.
	ours bool
}

func lendTerminal(tty *os.File) *lentTerminal {
	t := &lentTerminal{fd: int(tty.Fd()), ours: InForeground(tty)}
	t.modes, _ = unix.IoctlGetTermios(t.fd, getTermios)
	return t
}

// InForeground reports whether devtask may read tty and change its modes.
func InForeground(tty *os.File) bool { return inForeground(int(tty.Fd())) }

func inForeground(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

func (t *lentTerminal) reclaim() {
	if t == nil || !t.ours {
		return
	}
	t.giveTo(syscall.Getpgrp())
	if t.modes != nil {
		_ = unix.IoctlSetTermios(t.fd, setTermios, t.modes)
	}
}

// reclaimDuring takes the terminal from group for the length of pause.
func (t *lentTerminal) reclaimDuring(group int, pause func()) {
	theirs, _ := unix.IoctlGetTermios(t.fd, getTermios)
	t.reclaim()
	pause()
	t.ours = inForeground(t.fd)
	if t.ours {
		if theirs != nil {
			_ = unix.IoctlSetTermios(t.fd, setTermios, theirs)
		}
		t.giveTo(group)
		_ = syscall.Kill(-group, syscall.SIGCONT)
	}
}

func (t *lentTerminal) giveTo(group int) {
	withoutSIGTTOU(func() { _ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group) })
}

// PassKeys makes a terminal give each key as it is, with no echo, until restore is called.
func PassKeys(tty *os.File) (restore func()) {
	restore = keepModes(tty)
	changeModes(tty, func(modes *unix.Termios) {
		modes.Iflag &^= unix.ICRNL | unix.INLCR | unix.IXON | unix.ISTRIP
		modes.Oflag &^= unix.OPOST
		modes.Lflag &^= unix.ECHO | unix.ICANON | unix.ISIG | unix.IEXTEN
		modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	})
	return restore
}

// SizeOf is a terminal's size, or a usual one.
func SizeOf(tty *os.File) Size {
	size, err := unix.IoctlGetWinsize(int(tty.Fd()), unix.TIOCGWINSZ)
	if err != nil || size.Col == 0 {
		return Size{Columns: 80, Rows: 24}
	}
	return Size{Columns: int(size.Col), Rows: int(size.Row)}
}

// keepModes saves the modes of a terminal that a process gets as stdin. The process is in a session of its
// own, so that Ctrl-C and Ctrl-Z still reach devtask. If it is killed at a password prompt, it leaves the echo
// off.
func keepModes(stdin io.Reader) (restore func()) {
	tty, isFile := stdin.(*os.File)
	if !isFile {
		return func() {}
	}
	modes, err := unix.IoctlGetTermios(int(tty.Fd()), getTermios)
	return func() {
		if err == nil && InForeground(tty) {
			_ = unix.IoctlSetTermios(int(tty.Fd()), setTermios, modes)
		}
	}
}

// control calls do with a file's descriptor, unless the file is closed. Unlike Fd, it leaves the file
// non-blocking.
func control(end *os.File, do func(fd int)) {
	if raw, err := end.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { do(int(fd)) })
	}
}

// changeModes must be given a PTY's slave: on macOS, setting modes on the master discards unread output.
func changeModes(tty *os.File, change func(*unix.Termios)) (changed bool) {
	control(tty, func(fd int) {
		if modes, err := unix.IoctlGetTermios(fd, getTermios); err == nil {
			change(modes)
			changed = unix.IoctlSetTermios(fd, setTermios, modes) == nil
		}
	})
	return changed
}

// isRaw reports whether the program on a terminal reads single keys, and not lines.
func isRaw(master *os.File) (raw bool) {
	control(master, func(fd int) {
		modes, err := unix.IoctlGetTermios(fd, getTermios)
		raw = err == nil && modes.Lflag&unix.ICANON == 0
	})
	return raw
}
