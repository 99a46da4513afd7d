package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devtask/internal/crash"
)

const (
	markerName  = ".devtask"
	scratchName = ".tmp-"
)

// Area is a directory that devtask made, and the only kind it deletes in.
type Area string

// MakeArea creates dir and marks it as ours. A directory that already holds
// somebody else's files is refused.
func MakeArea(dir string) (Area, error) {
	area := Area(dir)
	if area.Marked() {
		return area, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	// Another devtask may have marked it, and begun to fill it, since the first look.
	if len(List(dir)) > 0 && !area.Marked() {
		return "", fmt.Errorf("%s holds files that devtask did not make; move them, or choose another folder", dir)
	}
	return area, area.Mark()
}

// Mark marks a directory as ours. The caller must know that it is.
func (a Area) Mark() error { return os.WriteFile(a.Path(markerName), nil, 0o600) }

// Marked reports whether devtask made the directory.
func (a Area) Marked() bool { return Exists(a.Path(markerName)) }

// Path is a path inside the area.
func (a Area) Path(parts ...string) string {
	return filepath.Join(append([]string{string(a)}, parts...)...)
}

// Scratch makes a directory for short-lived files.
func (a Area) Scratch() (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp(string(a), scratchName)
	return dir, func() { _ = a.Remove(dir) }, err
}

// SameDir reports whether two paths show one directory. Two mounts of one share
// differ in their device numbers, so a file made in ours is looked for in other.
func SameDir(ours Area, other string) bool {
	if string(ours) == other {
		return true
	}
	if _, err := os.Stat(other); err != nil {
		return false
	}
	if Same(string(ours), other) {
		return true
	}
	probe, err := os.CreateTemp(string(ours), scratchName)
	if err != nil {
		return false
	}
	defer func() {
		_ = probe.Close()
		_ = os.Remove(probe.Name())
	}()
	return Exists(filepath.Join(other, filepath.Base(probe.Name())))
}

const holdName = ".unsaved"

// ErrUnsaved means that a deletion was refused because of a hold.
var ErrUnsaved = errors.New("it holds work that was not saved")

// Hold forbids deleting dir, or anything in it, until Release. The note tells a sweep how to save it if this
// process dies.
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

// IsHoldFile reports whether Hold uses a name in the directory that it protects.
func IsHoldFile(name string) bool { return strings.Contains(name, holdName) }
