package rewrite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
)

// mergeSuffix marks the slot of a file that is rolled back by a merge.
const mergeSuffix = ".merge"

// rollBack reverses the steps of forward. It returns the paths that it could not restore because of a later
// edit.
func (w *writer) rollBack(ctx context.Context) (stayed []string, err error) {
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
	for _, dir := range w.Dropped {
		_ = w.makeDirs([]Dir{dir}) // a file that needs it reports the failure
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
		return os.MkdirAll(w.slotDir(e), 0o700)
	}
	return copyOne(w.before(e.Path), w.slot(i))
}

// swapChecked swaps, and swaps back if the path turns out not to have held now.
func (w *writer) swapChecked(slot string, e entry, now Identity) error {
	filled := disk.Exists(slot)
	if err := w.swap(slot, e, now.Exists()); err != nil {
		return err
	}
	changed := checkUnchanged(slot, e.Path, now)
	if changed == nil {
		return nil
	}
	if err := w.swap(slot, e, filled); err != nil {
		return err
	}
	return changed
}

// mergeOut reverts the change in a file that was edited after its swap.
func (w *writer) mergeOut(ctx context.Context, i int) error {
	e := w.Entries[i]
	spare := w.slot(i) + mergeSuffix
	if err := w.keepLeftovers(i); err != nil {
		return err
	}
	now, err := Identify(w.Root, e.Path)
	if err != nil {
		return err
	}
	clean, err := w.revertInto(ctx, i, now, w.slot(i), spare)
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

// keepLeftovers moves into the journal what an unfinished swap has left beside a slot.
func (w *writer) keepLeftovers(i int) error {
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

// end rolls back an unfinished rewrite, and empties the slots.
func (w *writer) end(ctx context.Context) (Outcome, error) {
	if w.phase == swapping && w.Decision != nil {
		isMade, err := w.Decision.IsMade()
		if isMade {
			err = w.enter(written)
		}
		if err != nil {
			return Outcome{}, err
		}
	}
	var outcome Outcome
	if w.phase.isMidway() {
		var err error
		outcome.NotRolledBack, err = w.rollBack(ctx)
		if err != nil {
			return Outcome{}, fmt.Errorf("what was written could not be rolled back: %w", err)
		}
	}
	if err := w.emptySlots(); err != nil {
		return Outcome{}, fmt.Errorf("the replaced files could not be moved into the journal: %w", err)
	}
	outcome.State = RolledBack
	if w.phase == written {
		outcome.State = Written
	}
	outcome.RacedWithSave = disk.Exists(filepath.Join(w.Dir, Saves))
	outcome.Keep = w.phase == written || outcome.RacedWithSave || w.phase == reverted && holdsFiles(w.before(""))
	return outcome, nil
}

// emptySlots moves the user's files from the slots into the journal, and deletes the rest.
func (w *writer) emptySlots() error {
	if w.phase == written || w.phase == reverted {
		if err := w.keepUsersFiles(); err != nil {
			return err
		}
	}
	for _, dir := range w.slotDirs() {
		if err := removeFlat(dir); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) keepUsersFiles() error {
	for i := range w.Entries {
		if err := w.keepDisplaced(i); err != nil {
			return err
		}
		if w.phase == reverted {
			if err := w.keepLeftovers(i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) keepDisplaced(i int) error {
	e := w.Entries[i]
	slot := w.slot(i)
	switch {
	case w.phase == reverted && !w.swapped(i):
		_ = os.Remove(w.before(e.Path)) // the file itself is back
		return nil
	case !disk.Exists(slot):
		return nil
	case e.Near != "" && holds(slot, e.Old) && holds(w.before(e.Path), e.Old):
		return nil
	}
	return move(slot, w.before(e.Path))
}

func holdsFiles(dir string) bool {
	found := false
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		found = found || err == nil && !entry.IsDir()
		return nil
	})
	return found
}
