// Package disk writes, locks, copies and deletes files so that a kill at any
// moment leaves either the old state or the new one.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"devtask/internal/crash"

	"golang.org/x/sys/unix"
)

// Write replaces path in one step. It survives a kill, but not a power cut.
func Write(path string, data []byte) error {
	return replace(path, false, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Replace is Write for a stream.
func Replace(path string, fill func(io.Writer) error) error { return replace(path, false, fill) }

// WriteDurably replaces path in one step and waits until the disk has it.
func WriteDurably(path string, fill func(io.Writer) error) error {
	return replace(path, true, fill)
}

// replace does not use google/renameio, which always calls fsync and has no place for crash points.
func replace(path string, durable bool, fill func(io.Writer) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), scratchName)
	if err != nil {
		return err
	}
	err = fill(f)
	if err == nil && durable {
		err = f.Sync()
	}
	err = errors.Join(err, f.Close())
	if err == nil {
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

// SyncPath waits until the disk has the file or directory.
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

// SetTime sets the time of a file, or of a symlink itself.
func SetTime(path string, nanoseconds int64) error {
	when := unix.NsecToTimespec(nanoseconds)
	return setTimes(path, []unix.Timespec{when, when})
}

// Touch gives a file, or a symlink itself, the current time of its file system.
func Touch(path string) error { return setTimes(path, nil) }

func setTimes(path string, times []unix.Timespec) error {
	if err := unix.UtimesNanoAt(unix.AT_FDCWD, path, times, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return &fs.PathError{Op: "date", Path: path, Err: err}
	}
	return nil
}
