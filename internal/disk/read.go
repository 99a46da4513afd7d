package disk

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

var (
	// ErrNotRegular means a directory, a FIFO, a socket or a device.
	ErrNotRegular = errors.New("not a regular file")
	// ErrTooLarge means that a file is longer than its reader allows.
	ErrTooLarge = errors.New("too large")
)

// ReadRegular reads a plain file of at most limit bytes.
func ReadRegular(path string, limit int64) ([]byte, error) {
	f, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info.Size() > limit {
		return nil, fmt.Errorf("%s is %w", path, ErrTooLarge)
	}
	return io.ReadAll(io.LimitReader(f, limit))
}

// Digest is the SHA-256 of a plain file, in hex.
func Digest(path string) (string, error) { return DigestContext(context.Background(), path) }

// DigestContext is Digest for a file that may be large.
func DigestContext(ctx context.Context, path string) (string, error) {
	f, _, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, Reader(ctx, f)); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// SameBytes reports whether two plain files can be read, and are equal. It stops at the first difference.
func SameBytes(a, b string) bool {
	first, _, err := openRegular(a)
	if err != nil {
		return false
	}
	defer first.Close()
	second, _, err := openRegular(b)
	if err != nil {
		return false
	}
	defer second.Close()
	var left, right [32 << 10]byte
	for {
		n, leftErr := io.ReadFull(first, left[:])
		m, rightErr := io.ReadFull(second, right[:])
		if !bytes.Equal(left[:n], right[:m]) || !errors.Is(leftErr, rightErr) {
			return false
		}
		if leftErr != nil {
			return errors.Is(leftErr, io.EOF) || errors.Is(leftErr, io.ErrUnexpectedEOF)
		}
	}
}

// openRegular opens a plain file. It never blocks, as opening a FIFO would.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is %w", path, ErrNotRegular)
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// List returns the entries of a directory without junk files, or nothing if it cannot be read.
func List(dir string) []fs.DirEntry {
	entries, _ := os.ReadDir(dir)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() && isJunk(entry.Name()) })
}

// isJunk matches the files that file managers leave in a directory, and those that macOS adds on a disk
// without extended attributes.
func isJunk(name string) bool {
	known := []string{".DS_Store", ".directory", "Thumbs.db", "desktop.ini"}
	return strings.HasPrefix(name, "._") || slices.Contains(known, name)
}

// Mentions reports whether a script contains text. A file that is too large for a script is not read.
func Mentions(path, text string) bool {
	const longest = 1 << 20
	data, _ := ReadRegular(path, longest) // what cannot be read cannot be run
	return bytes.Contains(data, []byte(text))
}

// Reader is r until ctx ends, and then fails with the cause.
func Reader(ctx context.Context, r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := context.Cause(ctx); err != nil {
			return 0, err
		}
		return r.Read(p)
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// Glob visits the paths below root that a pattern matches. No wildcard follows a symlink.
func Glob(ctx context.Context, root, pattern string, visit func(match string)) error {
	files, _ := os.DirFS(root).(dirFS)
	err := doublestar.GlobWalk(cancellableFS{files, ctx.Err}, pattern, func(match string, _ fs.DirEntry) error {
		visit(match)
		return nil
	}, doublestar.WithNoFollow())
	return cmp.Or(context.Cause(ctx), err)
}

type dirFS interface {
	fs.StatFS
	fs.ReadDirFS
	fs.ReadLinkFS
}

type cancellableFS struct {
	dirFS
	err func() error
}

func (c cancellableFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := c.err(); err != nil {
		return nil, err
	}
	return c.dirFS.ReadDir(name)
}
