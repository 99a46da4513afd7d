package proc

import (
	"io"
	"io/fs"
	"os"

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
