package preserve

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/internal/disk"
)

// Artifacts is what was kept of a task's artifacts.
type Artifacts struct {
	// Files are relative to the artifacts directory.
	Files []string
	// Unmatched are the globs that found nothing.
	Unmatched []string
	Warnings  []string
}

// Collect copies what the globs match in the directory dir of a worktree to the
// directory into, where the task may have put files of its own. Both ends go through
// os.Root, so that no symlink leads a read or a write outside.
func Collect(worktree, dir string, globs []string, into string) Artifacts {
	var a Artifacts
	a.addExisting(into)
	if len(globs) == 0 {
		return a
	}
	if err := a.copyMatches(worktree, dir, globs, into); err != nil {
		a.Warnings = append(a.Warnings, fmt.Sprintf("The artifacts could not be kept: %v.", err))
	}
	slices.Sort(a.Files)
	a.Files = slices.Compact(a.Files)
	return a
}

// addExisting lists what the task wrote to the directory, and removes all but plain files.
func (a *Artifacts) addExisting(into string) {
	_ = filepath.WalkDir(into, func(file string, entry fs.DirEntry, _ error) error {
		switch rel := strings.TrimPrefix(file, into+"/"); {
		case entry == nil || entry.IsDir() || file == into:
		case entry.Type().IsRegular():
			a.Files = append(a.Files, rel)
		default:
			_ = os.Remove(file)
			a.Warnings = append(a.Warnings, fmt.Sprintf("The artifact %s is not a plain file, and was left out.", rel))
		}
		return nil
	})
}

func (a *Artifacts) copyMatches(worktree, dir string, globs []string, into string) error {
	if !disk.IsDir(worktree) {
		return errors.New("the worktree is gone")
	}
	source, err := os.OpenRoot(worktree)
	if err != nil {
		return err
	}
	defer source.Close()
	if err = os.MkdirAll(into, 0o777); err != nil {
		return err
	}
	target, err := os.OpenRoot(into)
	if err != nil {
		return err
	}
	defer target.Close()
	files, err := fs.Sub(nonBlocking{source}, dir)
	if err != nil {
		return err
	}
	done := map[string]bool{}
	for _, glob := range globs {
		matched := false
		keep := func(rel string, entry fs.DirEntry, err error) error {
			switch {
			case path.Base(rel) == ".git" && err == nil && entry.IsDir():
				return fs.SkipDir
			case path.Base(rel) == ".git" || err == nil && entry.IsDir():
				return nil
			}
			matched = true
			if !done[rel] {
				done[rel] = true
				if err = cmp.Or(err, copyArtifact(files, target, rel)); err != nil {
					a.Warnings = append(a.Warnings, fmt.Sprintf("The artifact %s was left out: %v.", rel, err))
				} else {
					a.Files = append(a.Files, rel)
				}
			}
			return nil
		}
		_ = doublestar.GlobWalk(files, glob, func(match string, _ fs.DirEntry) error {
			return fs.WalkDir(files, match, keep)
		}, doublestar.WithNoFollow())
		if !matched {
			a.Unmatched = append(a.Unmatched, glob)
		}
	}
	return nil
}

// nonBlocking is a root in which opening a FIFO does not wait for a writer.
type nonBlocking struct{ root *os.Root }

func (n nonBlocking) Open(name string) (fs.File, error) {
	return n.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func copyArtifact(files fs.FS, target *os.Root, rel string) error {
	from, err := files.Open(rel)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, errors.New("it is not a plain file"))
	}
	if err = target.MkdirAll(path.Dir(rel), 0o777); err != nil {
		return err
	}
	_ = target.Remove(rel)
	to, err := target.OpenFile(rel, os.O_CREATE|os.O_EXCL|os.O_WRONLY, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err = errors.Join(err, to.Close()); err != nil {
		_ = target.Remove(rel)
	}
	return err
}
