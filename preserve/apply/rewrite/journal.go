package rewrite

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"

	"devtask/internal/disk"
)

// phase is the name of the journal's file. Moving on is a rename, which works on a
// full disk.
type phase string

const (
	planned   phase = "planned"
	swapping  phase = "swapping"
	written   phase = "written"
	reverting phase = "reverting"
	reverted  phase = "reverted"
)

// isMidway reports whether only some of the files may be swapped.
func (p phase) isMidway() bool { return p == swapping || p == reverting }

// entry is a change as the journal has it.
type entry struct {
	Path     string
	Old, New Identity
	Dated    bool
	// Near is set when the journal is on another file system than the path. It is the directory below the root
	// that holds the slots during the rewrite.
	Near string
	// Base is where the file of bases has the new contents, if it does.
	Base *span
}

// contents are stored as gob, because JSON would alter names that are not UTF-8.
type contents struct {
	Entries []entry
	// Made and Dropped are sorted, so a directory comes before those in it.
	Made, Dropped []Dir
}

type writer struct {
	Journal
	contents
	// phase is empty until the journal is stored.
	phase phase
	// isResumed is set when another process began the rewrite.
	isResumed bool
}

func (j Journal) load() (*writer, error) {
	w := &writer{Journal: j, isResumed: true}
	for _, p := range []phase{planned, swapping, written, reverting, reverted} {
		err := disk.ReadGob(w.file(p), &w.contents)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("the journal %s cannot be read: %w", w.file(p), err)
		}
		w.phase = p
		return w, nil
	}
	return nil, fmt.Errorf("the journal in %s: %w", j.Dir, fs.ErrNotExist)
}

func (w *writer) store() error {
	err := disk.WriteDurably(w.file(planned), func(out io.Writer) error {
		return gob.NewEncoder(out).Encode(w.contents)
	})
	if err == nil {
		w.phase = planned
	}
	return err
}

func (w *writer) enter(next phase) error {
	if err := disk.Rename(w.file(w.phase), w.file(next)); err != nil {
		return err
	}
	w.phase = next
	_ = disk.SyncPath(w.Dir) // the phase has changed, whatever this says
	return nil
}

func (w *writer) file(p phase) string { return filepath.Join(w.Dir, string(p)) }

func (w *writer) before(rel string) string { return filepath.Join(w.Dir, Before, rel) }

func (w *writer) slotDir(e entry) string {
	if e.Near != "" {
		return filepath.Join(w.Root, e.Near)
	}
	return filepath.Join(w.Dir, "slots")
}

func (w *writer) slotDirs() []string {
	var dirs []string
	for _, e := range w.Entries {
		if dir := w.slotDir(e); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (w *writer) slot(i int) string {
	return filepath.Join(w.slotDir(w.Entries[i]), strconv.Itoa(i))
}

func (w *writer) swapped(i int) bool { return !holds(w.slot(i), w.Entries[i].New) }

// slotsLost reports whether the slots in the root were deleted, as by git clean.
func (w *writer) slotsLost(e entry) bool {
	return e.Near != "" && !disk.Exists(filepath.Join(w.slotDir(e), ignoreFile))
}
