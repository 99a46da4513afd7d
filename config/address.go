package config

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/internal/disk"
	"devtask/worktree/deps"
)

const (
	// maxFolders bounds what a glob of folders matches, and maxSearched what it looks at.
	maxFolders  = 1000
	maxSearched = 100_000
)

// Address is the task of another folder, as in ./apps/web:test. Folder may be a glob.
type Address struct{ Folder, Task string }

// ParseAddress reads a name that starts with a path from "." or "..".
func ParseAddress(name string) (_ Address, isAddress bool) {
	folder, task, _ := strings.Cut(name, ":")
	first, _, _ := strings.Cut(folder, "/")
	return Address{Folder: folder, Task: task}, task != "" && (first == "." || first == "..")
}

func (a Address) String() string { return a.Folder + ":" + a.Task }

// addressOf is what stands before the name of a task of dir, for a call from start.
func addressOf(start, dir string) string {
	rel, _ := filepath.Rel(start, dir)
	if filepath.IsLocal(rel) && rel != "." {
		rel = "./" + rel
	}
	return rel + ":"
}

// Expand lists an address for each folder that a's glob matches from start. It reports
// false if a names one folder.
func (a Address) Expand(start, root string) (all []Address, isGlob bool, err error) {
	if !strings.ContainsAny(a.Folder, globSymbols) || disk.IsDir(filepath.Join(start, a.Folder)) {
		return []Address{a}, false, nil
	}
	fixed, pattern := doublestar.SplitPattern(strings.TrimSuffix(a.Folder, "/"))
	if pattern, err = ParseGlob(pattern); err != nil {
		return nil, true, &Error{Message: err.Error()}
	}
	top := disk.Resolve(filepath.Join(start, fixed))
	if root != "" && !disk.Within(root, top) {
		return nil, true, outsideRepository(fixed)
	}
	searched := 0
	err = filepath.WalkDir(top, func(dir string, entry fs.DirEntry, walkErr error) error {
		searched++
		if searched > maxSearched || len(all) > maxFolders {
			return &Error{Message: fmt.Sprintf("%s matches more than %d folders, or needs a search of more than "+
				"%d files; write a narrower glob", a.Folder, maxFolders, maxSearched)}
		}
		rel, _ := filepath.Rel(top, dir)
		switch {
		case walkErr != nil && dir != top:
			return &Error{Message: fmt.Sprintf("cannot search for %s: %v", a.Folder, walkErr)}
		case dir == top || !entry.IsDir():
			return nil
		case strings.HasPrefix(entry.Name(), ".") || deps.IsInstalled(dir):
			return fs.SkipDir
		case doublestar.MatchUnvalidated(pattern, rel):
			all = append(all, Address{Folder: strings.TrimSuffix(addressOf(start, dir), ":"), Task: a.Task})
		}
		if !strings.Contains(pattern, "**") && strings.Count(rel, "/") >= strings.Count(pattern, "/") {
			return fs.SkipDir
		}
		return nil
	})
	return all, true, err
}

// NoFolderHas is the error for a glob that gave no task.
func (a Address) NoFolderHas() error {
	return &Error{Message: fmt.Sprintf("no folder that matches %s has a task %q. To see a folder's tasks: "+
		"devtask -C DIR list", a.Folder, a.Task)}
}

func outsideRepository(folder string) error {
	return &Error{Message: fmt.Sprintf("%s is outside this repository; call its tasks with -C", folder)}
}
