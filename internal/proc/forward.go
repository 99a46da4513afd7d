package proc

import (
	"context"
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Forward hands what a file gives to a function, and returns io.EOF at its end. Once ctx
// has ended, it reads no more, so that the rest is left for the next reader. The function also
// gets nothing several times a second.
func Forward(ctx context.Context, from *os.File, to func([]byte) error) error {
	const waitMillis = 50
	buffer, fd := make([]byte, 256<<10), int(from.Fd())
	for ctx.Err() == nil {
		// macOS cannot poll a terminal.
		var readable unix.FdSet
		readable.Set(fd)
		ready, err := unix.Select(fd+1, &readable, nil, nil, &unix.Timeval{Usec: waitMillis * 1000})
		n := 0
		if ready > 0 && ctx.Err() == nil {
			n, err = from.Read(buffer)
		}
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
		if err = to(buffer[:n]); err != nil {
			return err
		}
	}
	return nil
}

// PassKeys makes a terminal give each key as it is, with no echo, until restore is called.
func PassKeys(tty *os.File) (restore func()) {
	restore = keepModes(tty)
	if modes, err := unix.IoctlGetTermios(int(tty.Fd()), getTermios); err == nil {
		modes.Iflag &^= unix.ICRNL | unix.INLCR | unix.IXON | unix.ISTRIP
		modes.Oflag &^= unix.OPOST
		modes.Lflag &^= unix.ECHO | unix.ICANON | unix.ISIG | unix.IEXTEN
		modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
		_ = unix.IoctlSetTermios(int(tty.Fd()), setTermios, modes)
	}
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
