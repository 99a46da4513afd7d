package rewrite

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
)

// smallFile is the size below which opening a file costs more than reading it. A rewrite reads each file
// several times, so it reads these without os.File.
const smallFile = 64 << 10

var buffers = sync.Pool{New: func() any { return new([smallFile]byte) }}

// digest is disk.Digest for a file whose info is known. If the file is small, see gets the bytes that were digested.
func digest(path string, info fs.FileInfo, see func(data []byte)) (string, error) {
	if info.Size() >= smallFile {
		return disk.Digest(path)
	}
	buffer, _ := buffers.Get().(*[smallFile]byte)
	defer buffers.Put(buffer)
	data, err := disk.ReadStart(unix.AT_FDCWD, path, buffer[:])
	if err != nil || int64(len(data)) != info.Size() {
		return disk.Digest(path)
	}
	if see != nil {
		see(data)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:]), nil
}
