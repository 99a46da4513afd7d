package mirror

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
	"devtask/internal/scan"
)

const (
	// chunkSize is also the size up to which a file is read once, and written from memory.
	chunkSize = 256 << 10
	// sniffed is how far into a file a NUL makes it binary, as in git.
	sniffed = 8000
)

// errHoldsPath means that a binary file names the folder that it came from.
var errHoldsPath = errors.New("it holds the path of the checkout")

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// CopyFile copies a file or a link, with its mode and time, to a free path. In a text
// file and in a link, it swaps paths.
func CopyFile(from, to string, swap pathswap.Swap) error {
	return copier{swap: swap}.copy(from, to, scan.Lstat(from))
}

type copier struct {
	swap pathswap.Swap
	// strict refuses a binary file that holds the path, since that cannot be swapped.
	strict bool
	// clones is set where a copy takes no room.
	clones bool
	// root is the checkout, when files are brought in from there. A relative link that leads
	// out of it keeps its target.
	root string
}

func (c copier) copy(from, to string, stat scan.Stat) error {
	var err error
	if stat.IsRegular() {
		err = c.copyRegular(from, to, stat)
	} else {
		err = c.copyLink(from, to)
	}
	if err != nil {
		return err
	}
	return disk.SetTime(to, stat.MTime)
}

func (c copier) copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if c.root != "" && !filepath.IsAbs(target) {
		if inside := strings.TrimPrefix(filepath.Dir(from)+"/", c.root+"/"); !filepath.IsLocal(inside + target) {
			target = filepath.Join(filepath.Dir(from), target)
		}
	}
	return os.Symlink(c.swap.String(target), to)
}

func (c copier) copyRegular(from, to string, stat scan.Stat) error {
	source, err := open(from, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer source.close()
	chunk, _ := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	n, err := source.fill(chunk[:], stat.Size)
	if err != nil {
		return err
	}
	start, isWhole := chunk[:n], n < chunkSize
	isText := bytes.IndexByte(start[:min(n, sniffed)], 0) < 0
	if c.root != "" && !c.strict && isOwnProgram(from, start) && c.loadsPath(from) {
		return errHoldsPath
	}
	matches := (isText || c.strict) && c.swap.MayMatch(start)
	if !matches && !isWhole && (isText || c.strict) {
		if matches, err = c.restMatches(source, chunk[:]); err != nil {
			return err
		}
	}
	switch mode := stat.Mode & 0o777; {
	case matches && !isText:
		return errHoldsPath
	case matches:
		return c.copySwapping(from, to, fs.FileMode(mode))
	case isWhole && !c.clones:
		return writeNew(to, start, mode)
	default:
		return disk.CopyFile(from, to)
	}
}

// restMatches reads on from a full chunk.
func (c copier) restMatches(source descriptor, chunk []byte) (bool, error) {
	overlap := c.swap.Longest()
	for {
		copy(chunk, chunk[len(chunk)-overlap:])
		n, err := source.fill(chunk[overlap:], -1)
		if matches := c.swap.MayMatch(chunk[:overlap+n]); matches || err != nil || overlap+n < len(chunk) {
			return matches, err
		}
	}
}

func (c copier) copySwapping(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	swapped := c.swap.Writer(target)
	_, err = io.Copy(swapped, source)
	return errors.Join(err, swapped.Flush(), target.Chmod(mode), target.Close())
}

// descriptor is an open file. An os.File would cost several more system calls for each
// of the many small files of a dependency.
type descriptor struct {
	fd   int
	path string
}

func open(path string, flags int, mode uint32) (descriptor, error) {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, mode)
	d := descriptor{fd, path}
	return d, d.failure("open", err)
}

func (d descriptor) failure(op string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: d.path, Err: err}
}

func (d descriptor) close() { _ = unix.Close(d.fd) }

// fill reads until the buffer is full, or the file ends, or just size bytes have come.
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
