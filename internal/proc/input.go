package proc

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// PipedInput returns stdin if it is a file, a pipe or a socket that may have something to read, and else nil.
func PipedInput(stdin *os.File) *os.File {
	info, err := stdin.Stat()
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		if offset, _ := stdin.Seek(0, io.SeekCurrent); offset < info.Size() {
			return stdin
		}
	case info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 && !hasEnded(int(stdin.Fd())):
		return stdin
	}
	return nil
}

// hasEnded reports whether a read of a pipe would not wait, and find nothing.
func hasEnded(fd int) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	unread, err := unix.IoctlGetInt(fd, unreadBytes)
	return ready > 0 && err == nil && unread == 0
}

// Forward passes what it reads from a file to a function, and returns io.EOF at the end. Once ctx has ended it
// reads no more, so the rest is left for the next reader. While there is no input, the function is called with
// an empty slice several times a second.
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
