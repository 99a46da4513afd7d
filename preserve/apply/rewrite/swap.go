package rewrite

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"devtask/internal/crash"
	"devtask/internal/disk"
)

const (
	// asideSuffix marks the old file during a swap that takes several steps.
	asideSuffix = ".aside"
	// savePatience bounds the wait for a program that is in the middle of a save.
	savePatience = time.Second
)

// swap makes a slot and a path trade places. Either may hold nothing; occupied says
// what is expected of the path.
func (w *writer) swap(slot string, e entry, occupied bool) error {
	crash.Point("before swap")
	defer crash.Point("after swap")
	rel, path := e.Path, filepath.Join(w.Root, e.Path)
	if !disk.Exists(slot) {
		return asChanged(os.Rename(path, slot), rel)
	}
	if !e.Dated {
		// Whatever was built from the outgoing file must look older than the incoming one.
		_ = disk.Touch(slot)
	}
	if !occupied {
		if err := w.makeWay(filepath.Dir(rel)); err != nil {
			return err
		}
		return asChanged(moveIfFree(slot, path), rel)
	}
	err := exchange(slot, path)
	if unsupported(err) {
		return asChanged(exchangeInSteps(slot, path), rel)
	}
	if err != nil {
		return asChanged(&fs.PathError{Op: "replace", Path: path, Err: err}, rel)
	}
	return nil
}

// exchangeInSteps is for the file systems that cannot do it in one, such as NFS.
func exchangeInSteps(slot, path string) error {
	if err := disk.Rename(path, slot+asideSuffix); err != nil {
		return err
	}
	err := moveIfFree(slot, path)
	return errors.Join(err, mendSwap(slot, path))
}

// mendSwap brings a swap of several steps to its start or its end. If a save has
// taken the path meanwhile, the old file stays aside.
func mendSwap(slot, path string) error {
	aside := slot + asideSuffix
	for _, ours := range []string{slot, aside} {
		if sameFile(ours, path) {
			if err := os.Remove(ours); err != nil {
				return err
			}
		}
	}
	switch {
	case !disk.Exists(aside):
		return nil
	case !disk.Exists(slot):
		return disk.Rename(aside, slot)
	}
	if err := moveIfFree(aside, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (w *writer) mendSwaps() error {
	for i, e := range w.Entries {
		for _, slot := range []string{w.slot(i), w.slot(i) + mergeSuffix} {
			if err := mendSwap(slot, filepath.Join(w.Root, e.Path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveIfFree is a rename that replaces nothing.
func moveIfFree(from, to string) error {
	err := renameExclusive(from, to)
	if unsupported(err) {
		err = unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, 0)
		if err == nil {
			return os.Remove(from)
		}
		if !disk.Exists(to) { // a file system without hard links
			return os.Rename(from, to)
		}
		err = unix.EEXIST
	}
	if err != nil {
		return &fs.PathError{Op: "create", Path: to, Err: err}
	}
	return nil
}

func unsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL)
}

// asChanged tells a path that came or went from other failures.
func asChanged(err error, rel string) error {
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return &ChangedError{Path: rel}
	}
	return err
}

// undisturbed checks a file that was displaced from rel. No program can open it
// there any more, so once none has it open, it stays as it is.
func undisturbed(slot, rel string, want Identity) error {
	for started := time.Now(); want.IsFile() && openForWriting(slot); time.Sleep(5 * time.Millisecond) {
		if time.Since(started) > savePatience {
			return &ChangedError{Path: rel, Open: true}
		}
	}
	if !holds(slot, want) {
		return &ChangedError{Path: rel}
	}
	return nil
}
