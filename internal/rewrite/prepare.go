package rewrite

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
)

const (
	// largestMerge bounds the files whose later edits can be merged.
	largestMerge = 16 << 20
	// ignoreFile hides a folder of slots in the root from the user's tools.
	ignoreFile = ".gitignore"
)

// prepare does all that needs room on a disk, before any file is touched.
func (w *writer) prepare(ctx context.Context, plan Plan) error {
	var staged []string
	near := map[string]string{}
	name := ".devtask-" + rand.Text()
	for _, change := range plan.Changes {
		if !filepath.IsLocal(change.Path) {
			return fmt.Errorf("%q is not below %s", change.Path, w.Root)
		}
		e := entry{Path: change.Path, Old: change.Expect, Dated: change.Dated}
		if change.Staged != "" {
			var err error
			e.New, err = identify(change.Staged)
			if err != nil {
				return err
			}
			if !e.New.IsFile() && e.New.Mode != fs.ModeSymlink {
				return fmt.Errorf("the new %s is neither a file nor a symlink", change.Path)
			}
		}
		if e.New == e.Old {
			continue
		}
		dir := filepath.Dir(e.Path)
		if _, known := near[dir]; !known {
			near[dir] = w.placeForSlots(dir, name)
		}
		e.Near = near[dir]
		w.Entries = append(w.Entries, e)
		staged = append(staged, change.Staged)
	}
	w.planFolders(plan)
	if err := w.store(); err != nil {
		return err
	}
	for _, dir := range w.slotFolders() {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, ignoreFile), []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	for i := range w.Entries {
		if err := w.fillSlot(i, staged[i]); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return w.enter(swapping)
}

func (w *writer) fillSlot(i int, staged string) error {
	e := w.Entries[i]
	if e.Near != "" && e.Old.Exists() {
		// A slot in the root is no safe place for the only copy.
		if err := copyDurably(filepath.Join(w.Root, e.Path), w.before(e.Path)); err != nil {
			return err
		}
		if !holds(w.before(e.Path), e.Old) {
			return &ChangedError{Path: e.Path}
		}
	}
	if staged == "" {
		return nil
	}
	if e.Old.IsFile() && mergeable(staged) {
		if err := copyOne(staged, w.after(i)); err != nil {
			return err
		}
	}
	return move(staged, w.slot(i))
}

func mergeable(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() <= largestMerge
}

// placeForSlots finds a folder from which files can be renamed into dir. It is empty
// if the journal's own will do.
func (w *writer) placeForSlots(dir, name string) string {
	for dir != "." && !w.isFolder(dir) {
		dir = filepath.Dir(dir)
	}
	target := filepath.Join(w.Root, dir)
	if sameMount(w.Dir, target) {
		return ""
	}
	for dir != "." {
		above := filepath.Join(w.Root, filepath.Dir(dir))
		if !sameMount(above, target) || unix.Access(above, unix.W_OK) != nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, name)
}

func (w *writer) isFolder(rel string) bool {
	_, linked := disk.SymlinkOnWay(w.Root, rel)
	return !linked && disk.IsDir(filepath.Join(w.Root, rel))
}

// planFolders notes which folders come and go, so that both can be taken back.
func (w *writer) planFolders(plan Plan) {
	needed := map[string]fs.FileMode{}
	drop := slices.Clone(plan.Drop)
	need := func(dir string) {
		for ; dir != "."; dir = filepath.Dir(dir) {
			if _, known := needed[dir]; !known {
				needed[dir] = 0
			}
		}
	}
	for _, folder := range plan.Make {
		needed[folder.Path] = folder.Mode
		need(folder.Path)
	}
	for _, e := range w.Entries {
		if !e.New.Exists() {
			continue
		}
		need(filepath.Dir(e.Path))
		if w.isFolder(e.Path) {
			drop = append(drop, w.foldersAt(e.Path)...)
		}
	}
	slices.Sort(drop)
	var dropped []string
	for _, dir := range slices.Compact(drop) {
		_, stays := needed[dir]
		info, err := os.Lstat(filepath.Join(w.Root, dir))
		if err == nil && !stays && dir != "." && w.isFolder(dir) {
			dropped = append(dropped, dir)
			w.Dropped = append(w.Dropped, Folder{dir, info.Mode() & (fs.ModePerm | fs.ModeSetgid | fs.ModeSticky)})
		}
	}
	leaving := NamesOf(w.Root, dropped)
	for _, dir := range slices.Sorted(maps.Keys(needed)) {
		if !w.isFolder(dir) || leaving.Has(dir) {
			w.Made = append(w.Made, Folder{dir, needed[dir]})
		}
	}
}

func (w *writer) foldersAt(rel string) []string {
	var dirs []string
	top := filepath.Join(w.Root, rel)
	_ = filepath.WalkDir(top, func(dir string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, rel+strings.TrimPrefix(dir, top))
		}
		return nil
	})
	return dirs
}

func (w *writer) makeFolders(folders []Folder) error {
	for _, folder := range folders {
		if w.isFolder(folder.Path) {
			continue
		}
		if err := w.makeWay(folder.Path); err != nil {
			return err
		}
		if folder.Mode != 0 {
			if err := os.Chmod(filepath.Join(w.Root, folder.Path), folder.Mode); err != nil {
				return err
			}
		}
	}
	return nil
}

// makeWay makes a folder and those above it, and follows no symlink.
func (w *writer) makeWay(dir string) error {
	if dir == "." || w.isFolder(dir) {
		return nil
	}
	if err := w.makeWay(filepath.Dir(dir)); err != nil {
		return err
	}
	return asChanged(os.Mkdir(filepath.Join(w.Root, dir), 0o777), dir)
}

func (w *writer) removeEmpty(folders []Folder) {
	for _, folder := range slices.Backward(folders) {
		if w.isFolder(folder.Path) {
			_ = unix.Rmdir(filepath.Join(w.Root, folder.Path)) // one that holds anything stays
		}
	}
}
