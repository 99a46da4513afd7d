package disk

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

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

// Clones reports whether a copy of a file in a folder of ours would take no room.
func Clones(file, dir string) bool {
	source, _, err := openRegular(file)
	if err != nil {
		return false
	}
	defer source.Close()
	probe := filepath.Join(dir, ".clone-"+rand.Text())
	defer os.Remove(probe) //nolint:errcheck // it goes with the folder
	return cloneOnly(source, probe)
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
