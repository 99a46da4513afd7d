package proc

import (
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
func InForeground(tty *os.File) bool {
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

func (t *lentTerminal) takeBack() {
	if t == nil || !t.ours {
		return
	}
	t.giveTo(syscall.Getpgrp())
	if t.modes != nil {
		_ = unix.IoctlSetTermios(t.fd, setTermios, t.modes)
	}
}

// whileOurs takes the terminal from group for the length of pause.
func (t *lentTerminal) whileOurs(group int, pause func()) {
	theirs, _ := unix.IoctlGetTermios(t.fd, getTermios)
	t.takeBack()
	pause()
	holder, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	t.ours = err == nil && holder == syscall.Getpgrp()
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
