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
	trashName = ".trash-"
	// maxScratchAge is the age at which a scratch directory must be a dead process's.
	maxScratchAge = 24 * time.Hour
)

// Remove is the one function that deletes trees. The path must lie in a marked area, with no symlink and no
// hold above it. Read-only directories are made writable. What still cannot be deleted is renamed, so that the
// path is free, and reported.
func (a Area) Remove(path string) error {
	if !Exists(path) {
		return nil
	}
	if err := a.checkDeletable(path); err != nil {
		return err
	}
	crash.Point("before remove")
	defer crash.Point("after remove")
	if err := os.RemoveAll(path); err == nil {
		return nil
	}
	MakeAccessible(path)
	err := os.RemoveAll(path)
	isInTrash := filepath.Dir(path) == string(a) && isTrash(filepath.Base(path))
	if err == nil || isInTrash {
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
	if err := a.checkDeletable(path); err != nil {
		return err
	}
	return a.DiscardOutside(path)
}

// MoveToTrash is the first half of Discard. The caller deletes trash, or else EmptyTrash does.
func (a Area) MoveToTrash(path string) (trash string, err error) {
	if err = a.checkDeletable(path); err != nil {
		return "", err
	}
	trash = a.Path(trashName + rand.Text())
	return trash, Rename(path, trash)
}

// DiscardOutside moves a directory that the caller made outside the area into it, and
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
		if isTrash(entry.Name()) || isDeadScratch(entry) {
			errs = append(errs, a.Remove(a.Path(entry.Name())))
		}
	}
	return errors.Join(errs...)
}

func isTrash(name string) bool { return strings.HasPrefix(name, trashName) }

func isDeadScratch(entry fs.DirEntry) bool {
	if !strings.HasPrefix(entry.Name(), scratchName) {
		return false
	}
	info, err := entry.Info()
	return err == nil && time.Since(info.ModTime()) > maxScratchAge
}

func (a Area) checkDeletable(path string) error {
	refuse := func(why error) error { return fmt.Errorf("refusing to delete %s: %w", path, why) }
	rel, err := filepath.Rel(string(a), path)
	if err != nil || !filepath.IsLocal(rel) || !a.Marked() {
		return refuse(errors.New("devtask did not make it"))
	}
	if link, found := SymlinkOnWay(string(a), filepath.Dir(rel)); found {
		return refuse(fmt.Errorf("%s is a symlink", link))
	}
	// Holds are only on the area's direct children. Deeper down, a file of that name is a task's.
	top, _, _ := strings.Cut(rel, "/")
	tops := []string{top}
	if top == "." {
		entries, _ := os.ReadDir(string(a))
		for _, entry := range entries {
			tops = append(tops, entry.Name())
		}
	}
	if slices.ContainsFunc(tops, func(name string) bool { return !isTrash(name) && Held(a.Path(name)) }) {
		return refuse(ErrUnsaved)
	}
	return nil
}

// MakeAccessible lets the owner list and change every directory at or below path.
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
