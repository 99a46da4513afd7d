package mirror

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// descriptor is an open file. An os.File makes several more system calls for each file: on Linux, copying files of
// 3 KB with it took 14% more CPU time on ext4, and 25% more on tmpfs.
type descriptor struct {
	fd   int
	path string
}

func open(path string, flags int, mode uint32) (descriptor, error) {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, mode)
	d := descriptor{fd, path}
	return d, d.failure("open", err)
}

// openToRead follows no symlink, and does not block on a FIFO.
func openToRead(path string) (descriptor, error) {
	return open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
}

func (d descriptor) failure(op string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: d.path, Err: err}
}

func (d descriptor) close() { _ = unix.Close(d.fd) }

// fill reads until the buffer is full, or the file ends, or just size bytes have come. The
// last saves the read that would find the end.
func (d descriptor) fill(buffer []byte, size int64) (filled int, err error) {
	for filled < len(buffer) {
		n, readErr := unix.Read(d.fd, buffer[filled:])
		if readErr != nil || n == 0 {
			return filled, d.failure("read", readErr)
		}
		filled += n
		if int64(filled) == size {
			break
		}
	}
	return filled, nil
}

func writeNew(path string, data []byte, mode uint32) error {
	d, err := open(path, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, mode)
	if err != nil {
		return err
	}
	for len(data) > 0 && err == nil {
		var n int
		n, err = unix.Write(d.fd, data)
		data = data[max(0, n):]
	}
	return d.failure("write", errors.Join(err, unix.Fchmod(d.fd, mode), unix.Close(d.fd)))
}
