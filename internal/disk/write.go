// Package disk writes, locks, copies and deletes files so that a kill at any
// moment leaves either the old state or the new one.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devtask/internal/crash"
)

// Write replaces path in one step. It survives a kill, but not a power cut.
func Write(path string, data []byte) error {
	return replace(path, false, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteDurably replaces path in one step and waits until the disk has it.
func WriteDurably(path string, fill func(io.Writer) error) error {
	return replace(path, true, fill)
}

func replace(path string, durable bool, fill func(io.Writer) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".tmp-*")
	if err != nil {
		return err
	}
	err = fill(f)
	if err == nil && durable {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return err
	}
	if durable {
		return SyncPath(filepath.Dir(path))
	}
	return nil
}

// AppendDurably adds data to the end of path and waits until the disk has it.
func AppendDurably(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}

// SyncPath waits until the disk has the file or folder.
func SyncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Rename is os.Rename between two crash points.
func Rename(from, to string) error {
	crash.Point("before rename to " + filepath.Base(to))
	defer crash.Point("after rename to " + filepath.Base(to))
	return os.Rename(from, to)
}

// Exists reports whether anything, even a dangling symlink, is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path is a real folder, not a symlink to one.
func IsDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// Within reports whether path is dir or lies below it, by name alone.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// From is where a path leads that a file in dir names.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Resolve follows the symlinks in as much of path as exists.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(Resolve(parent), filepath.Base(path))
}

// SymlinkOnWay returns the first part of rel, below root, that is a symlink.
func SymlinkOnWay(root, rel string) (link string, found bool) {
	for part := range strings.SplitSeq(filepath.Clean(rel), "/") {
		link = filepath.Join(link, part)
		info, err := os.Lstat(filepath.Join(root, link))
		if err != nil {
			break
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return link, true
		}
	}
	return "", false
}

// Size adds up the files at or below path, leaving out what cannot be read.
func Size(path string) int64 {
	var total int64
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, statErr := entry.Info(); statErr == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
