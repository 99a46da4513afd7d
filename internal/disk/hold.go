package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devtask/internal/crash"
)

const holdName = ".unsaved"

// ErrUnsaved means that a deletion was refused because of a hold.
var ErrUnsaved = errors.New("it holds work that was not saved")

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

// IsHoldFile reports whether Hold uses a name in the folder that it protects.
func IsHoldFile(name string) bool { return strings.Contains(name, holdName) }
