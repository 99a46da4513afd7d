package disk

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sync/errgroup"
)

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

var (
	// ErrNotRegular means a folder, a FIFO, a socket or a device.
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
func Digest(path string) (string, error) {
	f, _, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// CopyFile makes a new file with the contents, mode and modification time of
// from. It is a clone where the file system has them, and never a link.
func CopyFile(from, to string) error {
	source, info, err := openRegular(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if clone(source, to) {
		return nil
	}
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	err = errors.Join(err, target.Chmod(info.Mode().Perm()), target.Close())
	return errors.Join(err, os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// Relink gives the target for the copy of a symlink.
type Relink func(link, target string) string

// CopyTree copies a file, a symlink or a folder, leaving out special files.
// With a nil relink, symlinks keep their targets.
func CopyTree(ctx context.Context, from, to string, relink Relink) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.NumCPU())
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
		copied := to + path[len(from):]
		switch {
		case entry.IsDir():
			return os.MkdirAll(copied, 0o777)
		case entry.Type().IsRegular():
			group.Go(func() error { return CopyFile(path, copied) })
		case entry.Type()&fs.ModeSymlink != 0:
			return copyLink(path, copied, relink)
		}
		return nil
	})
	return cmp.Or(group.Wait(), err)
}

func copyLink(from, to string, relink Relink) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if relink != nil {
		target = relink(from, target)
	}
	_ = os.Remove(to)
	return os.Symlink(target, to)
}
