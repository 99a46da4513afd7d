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

// The subdirectories of a worker's directory. The bootstrap script also names the first.
const (
	binariesName     = "bin"
	repositoriesName = "repos"
	treesName        = "trees"

	binariesKept = 3
	// idleRepoLifetime is how long a repository that holds no run is kept after its last use.
	idleRepoLifetime = 30 * 24 * time.Hour
)

// install moves a binary that has just arrived into place. Another client may be installing at the same time.
func install(arrived, place string) error {
	binaries := disk.Area(filepath.Dir(filepath.Dir(place)))
	err := errors.Join(binaries.Mark(), os.MkdirAll(filepath.Dir(place), 0o700))
	if err == nil {
		err = os.Rename(arrived, place)
	}
	return errors.Join(err, binaries.Remove(filepath.Dir(arrived)))
}

// cleanUp removes old binaries and idle repositories. It ignores errors, since the next call tries again.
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
		// A recent one may still be arriving, or belong to a run that starts it again for its jail.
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
			_ = repositories.Discard(repositories.Path(entry.Name())) // the next run removes its worktrees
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

// holdsWork reports whether a repository has a run that was not received. Nested runs in a stage's worktree
// do not count.
func holdsWork(home string) bool {
	store := history.At(disk.Area(home))
	return slices.ContainsFunc(store.IDs(), func(id record.ID) bool {
		run, err := store.Load(id)
		return err != nil || run.Isolated
	})
}
