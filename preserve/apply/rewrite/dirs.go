package rewrite

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
)

func (w *writer) isDir(rel string) bool {
	_, linked := disk.SymlinkOnWay(w.Root, rel)
	return !linked && disk.IsDir(filepath.Join(w.Root, rel))
}

// planDirs notes which directories come and go, so that both can be rolled back.
func (w *writer) planDirs(plan Plan) {
	needed := map[string]fs.FileMode{}
	drop := slices.Clone(plan.Drop)
	need := func(dir string) {
		for ; dir != "."; dir = filepath.Dir(dir) {
			if _, known := needed[dir]; !known {
				needed[dir] = 0
			}
		}
	}
	for _, dir := range plan.Make {
		needed[dir.Path] = dir.Mode
		need(dir.Path)
	}
	for _, e := range w.Entries {
		if !e.New.Exists() {
			continue
		}
		need(filepath.Dir(e.Path))
		if !e.Old.IsFile() && w.isDir(e.Path) {
			drop = append(drop, w.dirsAt(e.Path)...)
		}
	}
	slices.Sort(drop)
	var dropped []string
	for _, dir := range slices.Compact(drop) {
		_, stays := needed[dir]
		info, err := os.Lstat(filepath.Join(w.Root, dir))
		if err == nil && !stays && dir != "." && w.isDir(dir) {
			dropped = append(dropped, dir)
			w.Dropped = append(w.Dropped, Dir{dir, info.Mode() & (fs.ModePerm | fs.ModeSetgid | fs.ModeSticky)})
		}
	}
	leaving := NamesOf(w.Root, dropped)
	for _, dir := range slices.Sorted(maps.Keys(needed)) {
		if !w.isDir(dir) || leaving.Has(dir) {
			w.Made = append(w.Made, Dir{dir, needed[dir]})
		}
	}
}

func (w *writer) dirsAt(rel string) []string {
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

func (w *writer) makeDirs(dirs []Dir) error {
	for _, dir := range dirs {
		if w.isDir(dir.Path) {
			continue
		}
		if err := w.makeDirAll(dir.Path); err != nil {
			return err
		}
		if dir.Mode != 0 {
			if err := os.Chmod(filepath.Join(w.Root, dir.Path), dir.Mode); err != nil {
				return err
			}
		}
	}
	return nil
}

// makeDirAll makes a directory and its parents, and follows no symlink.
func (w *writer) makeDirAll(dir string) error {
	if dir == "." || w.isDir(dir) {
		return nil
	}
	if err := w.makeDirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	return asChanged(os.Mkdir(filepath.Join(w.Root, dir), 0o777), dir)
}

func (w *writer) removeEmpty(dirs []Dir) {
	for _, dir := range slices.Backward(dirs) {
		if w.isDir(dir.Path) {
			_ = unix.Rmdir(filepath.Join(w.Root, dir.Path)) // one that holds anything stays
		}
	}
}
