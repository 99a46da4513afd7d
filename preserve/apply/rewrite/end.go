package rewrite

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"devtask/internal/disk"
)

// end takes back a rewrite that was not written, and empties the slots.
func (w *writer) end(ctx context.Context) (Outcome, error) {
	var outcome Outcome
	if w.phase.isMidway() {
		var err error
		outcome.Stayed, err = w.takeBack(ctx)
		if err != nil {
			return Outcome{}, fmt.Errorf("what was written could not be taken back: %w", err)
		}
	}
	if err := w.emptySlots(); err != nil {
		return Outcome{}, fmt.Errorf("the replaced files could not be put away: %w", err)
	}
	outcome.State = TakenBack
	if w.phase == written {
		outcome.State = Written
	}
	outcome.Crossed = disk.Exists(filepath.Join(w.Dir, Saves))
	outcome.Keep = w.phase == written || outcome.Crossed || w.phase == reverted && holdsFiles(w.before(""))
	return outcome, nil
}

// emptySlots keeps all that is the user's, and deletes the rest.
func (w *writer) emptySlots() error {
	if w.phase == written || w.phase == reverted {
		if err := w.keepUsersFiles(); err != nil {
			return err
		}
	}
	for _, dir := range w.slotFolders() {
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
			if err := w.keepStrays(i); err != nil {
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
