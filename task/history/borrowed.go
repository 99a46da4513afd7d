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

// A run in output_dir is a symlink in the store. A copy of the repository has that link too, but only borrows
// the directory: it may read it, and must not change it.

// ownerName, in such a directory, is a symlink to the home of the store that owns it.
const ownerName = ".owner"

// borrowed returns the run's directory if another store, which still has the run, owns it.
func (s Store) borrowed(id record.ID) (runDir string, is bool) {
	runDir, err := os.Readlink(s.path(id))
	if err != nil {
		return "", false
	}
	owner, err := os.Readlink(filepath.Join(runDir, ownerName))
	if err != nil {
		owner = guessOwner(runDir)
	}
	theirs, _ := os.Readlink(At(disk.Area(owner)).path(id))
	return runDir, owner != "" && theirs == runDir && !disk.SameDir(s.home, owner)
}

// guessOwner is for a directory from before owners were recorded. It returns the repository that the run was
// called in.
func guessOwner(runDir string) string {
	var run record.Run
	data, _ := os.ReadFile(filepath.Join(runDir, recordName))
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

// own makes a run's directory safe to change, by copying it if it is borrowed.
func (s Store) own(id record.ID) error {
	runDir, isBorrowed := s.borrowed(id)
	if !isBorrowed {
		return nil
	}
	scratch, remove, err := s.home.Scratch()
	if err != nil {
		return err
	}
	defer remove()
	duplicate := filepath.Join(scratch, string(id))
	if err = mirror.CopyTree(context.Background(), runDir, duplicate); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(duplicate, ownerName)) // an older directory has none
	return errors.Join(os.Remove(s.path(id)), disk.Rename(duplicate, s.path(id)))
}
