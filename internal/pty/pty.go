// Package pty opens pseudo-terminals.
//
// github.com/creack/pty will not do, as of v1.1.24. It hands the kernel an address on a stack
// that the garbage collector may move, and then opens /dev/pts/0, which is somebody else's.
package pty

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const multiplexer = "/dev/ptmx"

// Open returns both ends of a new terminal. A deadline or a Close ends a read of the master.
func Open(columns, rows int) (master, tty *os.File, err error) {
	fd, err := unix.Open(multiplexer, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, &fs.PathError{Op: "open", Path: multiplexer, Err: err}
	}
	name, err := unlock(fd)
	if err == nil {
		tty, err = os.OpenFile(name, os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, nil, err
	}
	// The terminal works without either.
	_ = Resize(tty, columns, rows)
	_ = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "pty"), tty, nil
}

// Resize takes either end of a terminal. The kernel tells the programs on it.
func Resize(end *os.File, columns, rows int) error {
	raw, err := end.SyscallConn()
	if err != nil {
		return err
	}
	size := unix.Winsize{Col: uint16(columns), Row: uint16(rows)}
	closedErr := raw.Control(func(fd uintptr) { err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &size) })
	return errors.Join(closedErr, err)
}
