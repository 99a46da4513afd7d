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
	// seeding is set for a build folder. Any binary file there that holds the path is refused,
	// since that cannot be swapped.
	seeding bool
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
	if c.root != "" && !c.seeding && isOwnProgram(from, start) && c.loadsPath(from) {
		return errHoldsPath
	}
	isSearched := isText || c.seeding
	matches := isSearched && c.swap.MayMatch(start)
	if isSearched && !matches && !isWhole {
		matches, err = c.restMatches(source, chunk[:])
		if err != nil {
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
