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

// forward swaps what is not swapped yet. Deletions come first, since a new file or
// directory may need their names.
func (w *writer) forward() error {
	for i, e := range w.Entries {
		if !e.New.Exists() && !w.swapped(i) {
			if err := w.swapIn(i); err != nil {
				return err
			}
		}
	}
	w.removeEmpty(w.Dropped)
	if err := w.makeDirs(w.Made); err != nil {
		return err
	}
	for i, e := range w.Entries {
		if e.New.Exists() && w.isWaiting(i) {
			if err := w.swapIn(i); err != nil {
				return err
			}
		}
	}
	// A save that began before its file was swapped has gone into the slot.
	for i, e := range w.Entries {
		if err := checkUnchanged(w.slot(i), e.Path, e.Old); err != nil {
			return err
		}
	}
	if w.Decision != nil {
		if err := w.Decision.Make(); err != nil {
			return err
		}
	}
	return w.enter(written)
}

// isWaiting reports whether a new file is still in its slot. The process that filled the slot need not read it.
func (w *writer) isWaiting(i int) bool {
	if w.isResumed {
		return !w.swapped(i)
	}
	return disk.Exists(w.slot(i))
}

func (w *writer) swapIn(i int) error {
	e := w.Entries[i]
	now, err := Identify(w.Root, e.Path)
	if err != nil {
		return err
	}
	if now != e.Old {
		return &ChangedError{Path: e.Path}
	}
	return w.swap(w.slot(i), e, e.Old.Exists())
}

// worthFinishing is false if nothing was written yet, or if the user has started
// to put the old files back.
func (w *writer) worthFinishing() bool {
	begun := false
	for i, e := range w.Entries {
		if w.slotsLost(e) {
			return false
		}
		if !w.swapped(i) {
			continue
		}
		begun = true
		now, err := Identify(w.Root, e.Path)
		if err != nil || now == e.Old && (e.New.Exists() || !w.isRenamedByCase(e)) {
			return false
		}
	}
	return begun
}

// isRenamedByCase reports whether a deleted path only seems to exist, because a new file has the same name in
// another case.
func (w *writer) isRenamedByCase(deleted entry) bool {
	for _, e := range w.Entries {
		if e.New.Exists() && isSamePath(w.Root, e.Path, deleted.Path) {
			return true
		}
	}
	return false
}

const (
	// asideSuffix marks the old file during a swap that takes several steps.
	asideSuffix = ".aside"
	// saveTimeout bounds the wait for a program that is in the middle of a save.
	saveTimeout = time.Second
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
		if err := w.makeDirAll(filepath.Dir(rel)); err != nil {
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
	return errors.Join(err, repairSwap(slot, path))
}

// repairSwap completes or reverts an interrupted exchangeInSteps. If a save has recreated the path meanwhile,
// the old file stays aside.
func repairSwap(slot, path string) error {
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

func (w *writer) repairSwaps() error {
	for i, e := range w.Entries {
		for _, slot := range []string{w.slot(i), w.slot(i) + mergeSuffix} {
			if err := repairSwap(slot, filepath.Join(w.Root, e.Path)); err != nil {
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

// asChanged turns an error about a path that appeared or vanished into a ChangedError.
func asChanged(err error, rel string) error {
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return &ChangedError{Path: rel}
	}
	return err
}

// checkUnchanged checks a file that was swapped out of rel. No program can open it there any more, so once
// none has it open, it cannot change.
func checkUnchanged(slot, rel string, want Identity) error {
	for started := time.Now(); want.IsFile() && openForWriting(slot); time.Sleep(5 * time.Millisecond) {
		if time.Since(started) > saveTimeout {
			return &ChangedError{Path: rel, Open: true}
		}
	}
	if !holds(slot, want) {
		return &ChangedError{Path: rel}
	}
	return nil
}
