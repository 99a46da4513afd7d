package rewrite

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
)

// smallFile is the size below which opening a file costs more than reading it. A rewrite reads each file
// several times, so it reads these without os.File.
const smallFile = 64 << 10

var buffers = sync.Pool{New: func() any { return new([smallFile]byte) }}

// withSmall calls use with the contents of a small plain file. On any doubt it reports false instead.
func withSmall(path string, info fs.FileInfo, use func(data []byte)) bool {
	if !info.Mode().IsRegular() || info.Size() >= smallFile {
		return false
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	buffer, _ := buffers.Get().(*[smallFile]byte)
	defer buffers.Put(buffer)
	// Pread fails on a FIFO that has taken the file's place.
	n, err := unix.Pread(fd, buffer[:], 0)
	if err != nil || int64(n) != info.Size() {
		return false
	}
	use(buffer[:n])
	return true
}

// digest is disk.Digest for a file whose info is known.
func digest(path string, info fs.FileInfo) (string, error) {
	var sum [sha256.Size]byte
	if withSmall(path, info, func(data []byte) { sum = sha256.Sum256(data) }) {
		return hex.EncodeToString(sum[:]), nil
	}
	return disk.Digest(path)
}

// keepMergeBase copies a file whose later edits can be merged, to a path that is free.
func keepMergeBase(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil || !isMergeable(info) {
		return err
	}
	if withSmall(from, info, func(data []byte) { err = create(to, data, info.Mode()) }) && err == nil {
		return nil
	}
	return copyOne(from, to) // it also makes the directory
}

func create(path string, data []byte, mode fs.FileMode) error {
	fd, err := unix.Open(path, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	n, err := unix.Write(fd, data)
	if err == nil && n < len(data) {
		err = unix.ENOSPC
	}
	return errors.Join(err, unix.Fchmod(fd, uint32(mode.Perm())), unix.Close(fd))
}
