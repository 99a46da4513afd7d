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
