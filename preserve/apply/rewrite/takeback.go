package rewrite

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
)

// mergeSuffix marks the slot of a file that is taken back by a merge.
const mergeSuffix = ".merge"

// takeBack does the steps of forward in reverse, and returns the paths that an edit
// kept it from.
func (w *writer) takeBack(ctx context.Context) (stayed []string, err error) {
	if w.phase != reverting {
		if err = w.enter(reverting); err != nil {
			return nil, err
		}
	}
	var firstFailure error
	swapBack := func(i int) {
		backErr := w.swapOut(ctx, i)
		if isChanged(backErr) {
			stayed = append(stayed, w.Entries[i].Path)
		} else if firstFailure == nil {
			firstFailure = backErr
		}
	}
	for i, e := range slices.Backward(w.Entries) {
		if e.New.Exists() {
			swapBack(i)
		}
	}
	w.removeEmpty(w.Made)
	for _, folder := range w.Dropped {
		_ = w.makeFolders([]Folder{folder}) // a file that needs it reports the failure
	}
	for i, e := range slices.Backward(w.Entries) {
		if !e.New.Exists() {
			swapBack(i)
		}
	}
	if firstFailure != nil {
		return nil, firstFailure
	}
	slices.Sort(stayed)
	return stayed, w.enter(reverted)
}

func isChanged(err error) bool { return errors.As(err, new(*ChangedError)) }

func (w *writer) swapOut(ctx context.Context, i int) error {
	e := w.Entries[i]
	slot := w.slot(i)
	lost := w.slotsLost(e)
	if !lost && !w.swapped(i) {
		return nil
	}
	now, err := Identify(w.Root, e.Path)
	if !e.Old.Exists() && now.Mode.IsDir() {
		now = Identity{}
	}
	if err != nil || lost && now == e.Old {
		return err
	}
	if lost {
		if err = w.refillSlot(i); err != nil {
			return err
		}
	}
	if holds(slot, now) {
		return nil
	}
	if now == e.New {
		err = w.swapChecked(slot, e, now)
		if !isChanged(err) {
			return err
		}
	}
	return w.mergeOut(ctx, i)
}

func (w *writer) refillSlot(i int) error {
	e := w.Entries[i]
	if !e.Old.Exists() {
		return os.MkdirAll(w.slotFolder(e), 0o700)
	}
	return copyOne(w.before(e.Path), w.slot(i))
}

// swapChecked swaps, and swaps again if it has displaced anything but now.
func (w *writer) swapChecked(slot string, e entry, now Identity) error {
	filled := disk.Exists(slot)
	if err := w.swap(slot, e, now.Exists()); err != nil {
		return err
	}
	changed := undisturbed(slot, e.Path, now)
	if changed == nil {
		return nil
	}
	if err := w.swap(slot, e, filled); err != nil {
		return err
	}
	return changed
}

// mergeOut takes the change out of a file that was edited after its swap.
func (w *writer) mergeOut(ctx context.Context, i int) error {
	e := w.Entries[i]
	spare := w.slot(i) + mergeSuffix
	if err := w.keepStrays(i); err != nil {
		return err
	}
	now, err := Identify(w.Root, e.Path)
	if err != nil {
		return err
	}
	clean, err := w.without(ctx, i, now, w.slot(i), spare)
	if err != nil || !clean {
		_ = os.Remove(spare)
		if err == nil {
			err = &ChangedError{Path: e.Path}
		}
		return err
	}
	if err = w.swapChecked(spare, e, now); err != nil {
		return err
	}
	return os.Remove(spare)
}

// keepStrays puts away what an unfinished swap has left beside a slot.
func (w *writer) keepStrays(i int) error {
	for _, suffix := range []string{asideSuffix, mergeSuffix, mergeSuffix + asideSuffix} {
		if !disk.Exists(w.slot(i) + suffix) {
			continue
		}
		kept := filepath.Join(w.Dir, Saves, w.Entries[i].Path)
		for disk.Exists(kept) {
			kept += "~"
		}
		if err := move(w.slot(i)+suffix, kept); err != nil {
			return err
		}
	}
	return nil
}
