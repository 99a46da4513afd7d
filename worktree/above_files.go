package worktree

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

const (
	// aboveListName, in the state folder, has the identity of each copy above the tree.
	aboveListName = "above"
	// largestAbove bounds a file that is copied, and largestNamed one that the project names.
	largestAbove, largestNamed = 1 << 20, 256 << 20
)

func isFileUpTo(path string, size int64) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() <= size
}

// unread is the access time of a copy until something reads it.
func unread() time.Time { return time.Unix(1, 0) }

func isUnread(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil &&
		int64(stat.Atim.Sec) == unread().Unix() //nolint:unconvert // on some systems
}

// copyFilesAbove copies the small files.
func (t *Tree) copyFilesAbove() error {
	_ = os.Remove(filepath.Join(t.State, aboveListName)) // the last run's, if any
	isLarge := func(file string) bool { return !isFileUpTo(file, largestAbove) }
	return t.copyAbove(slices.DeleteFunc(slices.Clone(t.spec.Above.files), isLarge))
}

func (t *Tree) copyAbove(files []string) error {
	if len(files) == 0 {
		return nil
	}
	copies := t.copiesAbove()
	for _, file := range files {
		to := t.inSlot(file)
		if disk.Within(t.Dir, to) || disk.Within(t.spec.Above.checkout, file) {
			continue
		}
		err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), disk.CopyFile(disk.Resolve(file), to))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue // the task could not read it in place either
		}
		if err = errors.Join(err, os.Chtimes(to, unread(), time.Time{})); err != nil {
			return err
		}
		if copies[to] = scan.Lstat(to); !t.spec.Above.isKeyed(file) || !slices.Contains(t.spec.Above.files, file) {
			t.unkeyedAbove = append(t.unkeyedAbove, to)
		}
	}
	data, _ := json.Marshal(copies) // numbers and text
	return os.WriteFile(filepath.Join(t.State, aboveListName), data, 0o600)
}

func (t *Tree) copiesAbove() map[string]scan.Stat {
	copies := map[string]scan.Stat{}
	if data, err := os.ReadFile(filepath.Join(t.State, aboveListName)); err == nil {
		_ = json.Unmarshal(data, &copies) // without it, each counts as written
	}
	return copies
}

// MayHaveReadAbove reports whether the task has read a file above its tree that no memo key covers. On a file
// system that notes no reads, it may have.
func (t *Tree) MayHaveReadAbove() bool {
	if len(t.unkeyedAbove) == 0 {
		return false
	}
	probe := filepath.Join(t.State, aboveListName)
	_ = os.Chtimes(probe, unread(), time.Time{}) // if that fails, the reads below count
	t.copiesAbove()
	return isUnread(probe) || slices.ContainsFunc(t.unkeyedAbove, func(file string) bool { return !isUnread(file) })
}

// WrittenAbove lists what the task has written above its tree, apart from packages and build directories.
// The paths start at the tree.
func (t *Tree) WrittenAbove() (written []string) {
	if t.slot.area == "" || t.Dir == "" {
		return nil
	}
	copies := t.copiesAbove()
	var look func(dir string, isOurs func(name string) bool)
	look = func(dir string, isOurs func(name string) bool) {
		for _, entry := range disk.List(dir) {
			path := filepath.Join(dir, entry.Name())
			switch rel, _ := filepath.Rel(t.Dir, path); {
			case path == t.Dir || isOurs(entry.Name()) || entry.IsDir() && leadsToCode(path):
			case disk.Within(path, t.Dir):
				look(path, func(name string) bool { return path == t.slot.path() && isReservedName(name) })
			case hasWrittenFile(path, copies):
				written = append(written, rel)
				if dir == string(t.slot.area) {
					t.besideSlot = append(t.besideSlot, path)
				}
			}
		}
	}
	look(string(t.slot.area), func(name string) bool {
		isOtherSlot := strings.Trim(name, "0123456789") == "" && name != filepath.Base(t.slot.path())
		isSpare := name == filepath.Base(RescueDir(""))
		return isOtherSlot || isSpare || name[0] == '.'
	})
	return written
}

func hasWrittenFile(path string, copies map[string]scan.Stat) (has bool) {
	_ = filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
		if has = err != nil || entry.Type().IsRegular() && scan.Lstat(file) != copies[file]; has {
			return fs.SkipAll
		}
		return nil
	})
	return has
}
