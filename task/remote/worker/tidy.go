package worker

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/disk"
	"devtask/task/history"
	"devtask/task/record"
)

// The folders of a far end. The script knows the first.
const (
	binariesName     = "bin"
	repositoriesName = "repos"
	treesName        = "trees"

	binariesKept = 3
	// idleRepoLifetime is how long a repository that holds no run is kept after its last use.
	idleRepoLifetime = 30 * 24 * time.Hour
)

// install moves a binary that has just arrived to its place. Another may be arriving beside it.
func install(arrived, place string) error {
	binaries := disk.Area(filepath.Dir(filepath.Dir(place)))
	err := errors.Join(binaries.Mark(), os.MkdirAll(filepath.Dir(place), 0o700))
	if err == nil {
		err = os.Rename(arrived, place)
	}
	return errors.Join(err, binaries.Remove(filepath.Dir(arrived)))
}

// cleanUp bounds what piles up over the calls. The next call tries again what fails.
func (w *worker) cleanUp() {
	w.removeOldBinaries()
	w.removeIdleRepositories()
}

func (w *worker) removeOldBinaries() {
	binaries := disk.Area(w.area.Path(binariesName))
	all := subdirs(binaries)
	slices.SortFunc(all, func(a, b fs.DirEntry) int { return cmp.Compare(age(a), age(b)) })
	self, _ := os.Executable()
	for _, entry := range all[min(len(all), binariesKept):] {
		// A younger one may be on its way in, or have runs that start it again for their jail.
		if dir := binaries.Path(entry.Name()); age(entry) > 24*time.Hour && dir != filepath.Dir(self) {
			_ = binaries.Remove(dir)
		}
	}
}

func (w *worker) removeIdleRepositories() {
	repositories := disk.Area(w.area.Path(repositoriesName))
	for _, entry := range subdirs(repositories) {
		homes, _ := filepath.Glob(repositories.Path(entry.Name(), "*", ".git", "devtask"))
		if age(entry) > idleRepoLifetime && !slices.ContainsFunc(homes, holdsWork) {
			_ = repositories.Discard(repositories.Path(entry.Name())) // its trees go with the next run
		}
	}
	_ = repositories.EmptyTrash()
}

func subdirs(area disk.Area) []fs.DirEntry {
	return slices.DeleteFunc(disk.List(string(area)), func(entry fs.DirEntry) bool { return !entry.IsDir() })
}

func age(entry fs.DirEntry) time.Duration {
	if info, err := entry.Info(); err == nil {
		return time.Since(info.ModTime())
	}
	return 0
}

// holdsWork leaves out the calls that stages have made in their own worktrees.
func holdsWork(home string) bool {
	store := history.At(disk.Area(home))
	return slices.ContainsFunc(store.IDs(), func(id record.ID) bool {
		run, err := store.Load(id)
		return err != nil || run.Isolated
	})
}
