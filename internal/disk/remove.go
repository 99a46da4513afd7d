package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/internal/crash"
)

const (
	markerName  = ".devtask"
	holdName    = ".unsaved"
	trashName   = ".trash-"
	scratchName = ".tmp-"
	// scratchLife is the age at which a scratch folder must be a dead process's.
	scratchLife = 24 * time.Hour
)

// ErrUnsaved means that a deletion was refused because of a hold.
var ErrUnsaved = errors.New("it holds work that was not saved")

// Area is a folder that devtask made, and the only kind it deletes in.
type Area string

// MakeArea creates dir and marks it as ours. A folder that already holds
// somebody else's files is refused.
func MakeArea(dir string) (Area, error) {
	area := Area(dir)
	if area.Marked() {
		return area, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if len(List(dir)) > 0 && !area.Marked() {
		return "", fmt.Errorf("%s holds files that devtask did not make; move them, or choose another folder", dir)
	}
	return area, os.WriteFile(area.Path(markerName), nil, 0o600)
}

// Marked reports whether devtask made the folder.
func (a Area) Marked() bool { return Exists(a.Path(markerName)) }

// Path is a path inside the area.
func (a Area) Path(parts ...string) string {
	return filepath.Join(append([]string{string(a)}, parts...)...)
}

// Hold forbids deleting dir, or anything in it, until Release. The note is for
// whoever finds the hold after its maker has died.
func Hold(dir string, note []byte) error { return Write(filepath.Join(dir, holdName), note) }

// HoldNote returns the note of the hold on dir.
func HoldNote(dir string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, holdName)) }

// Held reports whether dir is under a hold.
func Held(dir string) bool { return Exists(filepath.Join(dir, holdName)) }

// Release lifts the hold on dir, once its contents are saved.
func Release(dir string) error {
	crash.Point("before release")
	defer crash.Point("after release")
	if err := os.Remove(filepath.Join(dir, holdName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Remove is the one function that deletes trees. The path must lie in a marked
// area, with no symlink and no hold on the way. What resists is made writable;
// what still resists is renamed, so that the path is free, and reported.
func (a Area) Remove(path string) error {
	if !Exists(path) {
		return nil
	}
	if err := a.permits(path); err != nil {
		return fmt.Errorf("refusing to delete %s: %w", path, err)
	}
	crash.Point("before remove")
	defer crash.Point("after remove")
	if err := os.RemoveAll(path); err == nil {
		return nil
	}
	MakeAccessible(path)
	err := os.RemoveAll(path)
	if err == nil || filepath.Dir(path) == string(a) && isTrash(filepath.Base(path)) {
		return err
	}
	trash := a.Path(trashName + rand.Text())
	if renameErr := os.Rename(path, trash); renameErr == nil {
		return fmt.Errorf("%w; the rest is in %s, for the next sweep", err, trash)
	}
	return err
}

// Discard renames path away before deleting it, so that nobody sees half of it.
func (a Area) Discard(path string) error {
	if !Exists(path) {
		return nil
	}
	if err := a.permits(path); err != nil {
		return fmt.Errorf("refusing to delete %s: %w", path, err)
	}
	return a.DiscardOutside(path)
}

// DiscardOutside moves a folder that the caller made outside the area into it, and
// deletes it there.
func (a Area) DiscardOutside(path string) error {
	trash := a.Path(trashName + rand.Text())
	if err := Rename(path, trash); err != nil {
		// It was not there, even if a concurrent git gc has made it again since.
		if errors.Is(err, fs.ErrNotExist) && (a.Marked() || !Exists(path)) {
			return nil
		}
		return err
	}
	return a.Remove(trash)
}

// EmptyTrash retries the deletions that failed or were cut short.
func (a Area) EmptyTrash() error {
	entries, _ := os.ReadDir(string(a))
	var errs []error
	for _, entry := range entries {
		switch path := a.Path(entry.Name()); {
		case isTrash(entry.Name()):
			errs = append(errs, a.Remove(path))
		case strings.HasPrefix(entry.Name(), scratchName):
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > scratchLife {
				errs = append(errs, a.Remove(path))
			}
		}
	}
	return errors.Join(errs...)
}

func isTrash(name string) bool { return strings.HasPrefix(name, trashName) }

// Scratch makes a folder for short-lived files.
func (a Area) Scratch() (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp(string(a), scratchName)
	return dir, func() { _ = a.Remove(dir) }, err
}

func (a Area) permits(path string) error {
	rel, err := filepath.Rel(string(a), path)
	if err != nil || !filepath.IsLocal(rel) || !a.Marked() {
		return errors.New("devtask did not make it")
	}
	if link, found := SymlinkOnWay(string(a), filepath.Dir(rel)); found {
		return fmt.Errorf("%s is a symlink", link)
	}
	// Holds are on the area's own folders: deeper down the name is a task's file.
	top := rel
	for filepath.Dir(top) != "." {
		top = filepath.Dir(top)
	}
	tops := []string{top}
	if top == "." {
		entries, _ := os.ReadDir(string(a))
		for _, entry := range entries {
			tops = append(tops, entry.Name())
		}
	}
	if slices.ContainsFunc(tops, func(name string) bool { return !isTrash(name) && Held(a.Path(name)) }) {
		return ErrUnsaved
	}
	return nil
}

// MakeAccessible lets the owner list and change every folder at or below path.
func MakeAccessible(path string) {
	_ = filepath.WalkDir(path, func(dir string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			if info, statErr := entry.Info(); statErr == nil && info.Mode()&0o700 != 0o700 {
				_ = os.Chmod(dir, info.Mode()|0o700)
			}
		}
		return nil
	})
}
