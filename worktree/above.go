package worktree

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/deps"
	"devtask/worktree/mirror"
)

// Above describes the directories above a checkout that a slot reproduces. They get copies of the small files
// there, since a task would write through a link. No directory is linked unless the project names it: a parent's
// packages or build directory would lead back to the user's code.
type Above struct {
	checkout string
	// top is the directory that corresponds to the slot, or empty.
	top string
	// files are full paths.
	files          []string
	isWithoutFiles bool
	home           string
}

// LookAbove goes up from a checkout as far as root, the directory of its slots, has the same parents.
func LookAbove(checkout, root, home string) Above {
	a := Above{checkout: filepath.Clean(checkout), home: disk.Resolve(home)}
	if checkout == "" {
		return Above{}
	}
	parent := filepath.Dir(a.checkout)
	a.top = parent
	for dir := parent; dir != "/"; dir = filepath.Dir(dir) {
		isShared := scan.Lstat(dir).Mode&0o1000 != 0 // such as /tmp
		isCommon := disk.Within(dir, root)
		// A search upward finds the home directory by itself, and to link it would make every path longer.
		if isShared || isCommon && dir == a.home && dir != parent {
			break
		}
		if files := filesIn(dir, dir != a.home); len(files) > 0 {
			a.top, a.files = dir, append(a.files, files...)
		}
		if isCommon {
			break
		}
	}
	return a
}

// filesIn lists the files of a directory, and those in its dot directories, as in .cargo/config.toml. If there are
// very many, it lists only the settings files.
func filesIn(dir string, withDotDirs bool) (files []string) {
	const most = 200
	for _, entry := range disk.List(dir) {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		kind := entry.Type()
		if kind == fs.ModeSymlink {
			if info, err := os.Stat(path); err == nil {
				kind = info.Mode().Type()
			}
		}
		switch {
		case !kind.IsRegular() && name[0] != '.', isReservedName(name), deps.IsVersionControl(name):
		case kind.IsRegular() && !strings.HasPrefix(name, ".pnp."):
			files = append(files, path)
		case kind.IsDir() && withDotDirs && !leadsToCode(path):
			files = append(files, filesIn(path, false)...)
			for i, below := 0, disk.List(path); name == ".config" && i < min(len(below), most); i++ {
				files = append(files, filesIn(filepath.Join(path, below[i].Name()), false)...)
			}
		}
	}
	if len(files) > most {
		files = slices.DeleteFunc(files, func(file string) bool { return !isSetting(file) })
	}
	return files[:min(len(files), 2*most)]
}

// leadsToCode is true of version control, installed packages and build directories.
func leadsToCode(path string) bool {
	name := filepath.Base(path)
	return deps.IsVersionControl(name) || name == "node_modules" || disk.Exists(path+"/pyvenv.cfg") ||
		mirror.IsBuildDir(path)
}

func isSetting(path string) bool {
	name := filepath.Base(path)
	return name[0] == '.' || strings.HasPrefix(filepath.Base(filepath.Dir(path)), ".") || slices.Contains(
		[]string{".toml", ".json", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".env", ".mk", ".work", ".props", ".js",
			".py"},
		filepath.Ext(name))
}

// WithoutFiles drops the files and keeps the directories, so that the tree keeps its path.
func (a Above) WithoutFiles() Above {
	a.files, a.isWithoutFiles = nil, true
	return a
}

// Settings returns a text that changes when a settings file above the checkout does, except in the home directory.
func (a Above) Settings() string {
	var settings strings.Builder
	for _, file := range a.files {
		if a.isKeyed(file) {
			stat := scan.Lstat(disk.Resolve(file))
			_, _ = fmt.Fprintln(&settings, file, stat.Size, stat.MTime, stat.CTime)
		}
	}
	return settings.String()
}

func (a Above) isKeyed(file string) bool { return isSetting(file) && filepath.Dir(file) != a.home }

// path is the relative path from the slot to the tree's parent.
func (a Above) path() string {
	if a.top == "" || a.top == filepath.Dir(a.checkout) {
		return ""
	}
	rel, _ := filepath.Rel(a.top, filepath.Dir(a.checkout))
	if first, _, _ := strings.Cut(rel, "/"); isReservedName(first) {
		return "_" + rel
	}
	return rel
}

// inSlot maps a path below Above.top to its counterpart in the slot.
func (t *Tree) inSlot(path string) string {
	rel, _ := filepath.Rel(filepath.Dir(t.spec.Above.checkout), path)
	return filepath.Join(filepath.Dir(t.Dir), rel)
}

const (
	// aboveListName, in the state directory, has the identity of each copy above the tree.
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

// copyFilesAbove copies the small files above the checkout into the slot.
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
	_ = disk.ReadJSON(filepath.Join(t.State, aboveListName), &copies) // without it, each counts as written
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
		_, isSlot := slotNamed(t.slot.area, name)
		isOtherSlot := isSlot && name != filepath.Base(t.slot.path())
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
