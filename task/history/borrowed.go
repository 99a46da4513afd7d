package history

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/task/record"
	"devtask/worktree/mirror"
)

// A run in output_dir is a link in the store. A copy of the repository has that
// link too, and only borrows the folder: it may read it, and must not change it.

// ownerName, in such a folder, is a symlink to the home of the store that owns it.
const ownerName = ".owner"

// borrowed returns the run's folder if another store, which still has the run, owns it.
func (s Store) borrowed(id record.ID) (folder string, is bool) {
	folder, err := os.Readlink(s.path(id))
	if err != nil {
		return "", false
	}
	owner, err := os.Readlink(filepath.Join(folder, ownerName))
	if err != nil {
		owner = guessOwner(folder)
	}
	theirs, _ := os.Readlink(At(disk.Area(owner)).path(id))
	return folder, owner != "" && theirs == folder && !disk.SameFolder(s.home, owner)
}

// guessOwner is for a folder that names none: the repository that it was called in.
func guessOwner(folder string) string {
	var run record.Run
	data, _ := os.ReadFile(filepath.Join(folder, recordName))
	if json.Unmarshal(data, &run) != nil {
		return ""
	}
	for dir := run.Call.Project; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if home := disk.Area(filepath.Join(dir, ".git", "devtask")); home.Marked() {
			return string(home)
		}
	}
	return ""
}

// own makes a run's folder one that this store may change: a borrowed one is copied.
func (s Store) own(id record.ID) error {
	folder, isBorrowed := s.borrowed(id)
	if !isBorrowed {
		return nil
	}
	scratch, remove, err := s.home.Scratch()
	if err != nil {
		return err
	}
	defer remove()
	duplicate := filepath.Join(scratch, string(id))
	if err = mirror.CopyTree(context.Background(), folder, duplicate); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(duplicate, ownerName)) // an older folder has none
	return errors.Join(os.Remove(s.path(id)), disk.Rename(duplicate, s.path(id)))
}
