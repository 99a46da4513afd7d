package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// CopyFile makes a new file with the contents, mode and modification time of from. It is a
// clone where the file system has them, and never a link. Holes stay holes.
func CopyFile(from, to string) error { return CopyFileContext(context.Background(), from, to) }

// CopyFileContext is CopyFile for a file that may be large. If ctx ends, it leaves a part of the copy.
func CopyFileContext(ctx context.Context, from, to string) error {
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
	if Allocated(info) < info.Size() {
		err = copySparse(ctx, target, source, info.Size())
	} else {
		err = copyDense(ctx, target, source)
	}
	err = errors.Join(err, target.Chmod(info.Mode().Perm()), target.Close())
	return errors.Join(err, os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// copyDense copies in parts, since behind a Reader the kernel could not do the copying.
func copyDense(ctx context.Context, target, source *os.File) error {
	const part = 8 << 20
	for ctx.Err() == nil {
		if n, err := io.Copy(target, io.LimitReader(source, part)); err != nil || n < part {
			return err
		}
	}
	return context.Cause(ctx)
}

func copySparse(ctx context.Context, target, source *os.File, size int64) error {
	for end := int64(0); ; {
		start, err := source.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) { // only a hole is left
			return target.Truncate(size)
		}
		if err == nil {
			end, err = source.Seek(start, unix.SEEK_HOLE)
		}
		if err == nil {
			data := io.NewSectionReader(source, start, end-start)
			_, err = io.Copy(io.NewOffsetWriter(target, start), Reader(ctx, data))
		}
		if err != nil {
			return err
		}
	}
}

// Allocated is the room that a file's data takes, which for a sparse file is less than its size.
func Allocated(info fs.FileInfo) int64 {
	const blockSize = 512
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return min(info.Size(), stat.Blocks*blockSize)
	}
	return info.Size()
}

// Clones reports whether a copy of a file in a directory of ours would take no room.
func Clones(file, dir string) bool {
	source, _, err := openRegular(file)
	if err != nil {
		return false
	}
	defer source.Close()
	probe := filepath.Join(dir, ".clone-"+rand.Text())
	defer os.Remove(probe) //nolint:errcheck // it goes with the directory
	return cloneOnly(source, probe)
}
