package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

// ReadStart reads the start of a file in three system calls, where opening an os.File would cost more than the
// reading. Dir is an open directory, or unix.AT_FDCWD. It fails on a symlink, a FIFO or a directory.
func ReadStart(dir int, name string, buffer []byte) ([]byte, error) {
	for {
		size := 0
		fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err == nil {
			size, err = unix.Pread(fd, buffer, 0)
			_ = unix.Close(fd)
		}
		if !errors.Is(err, unix.EINTR) {
			return buffer[:max(size, 0)], err
		}
	}
}
