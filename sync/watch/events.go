package watch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/fsnotify/fsnotify"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// dirWatcher has the system report writes. It watches folders and not files, and so
// sees editors that save by renaming.
type dirWatcher struct {
	except  string
	events  *fsnotify.Watcher
	watched scan.Set
}

func (f *dirWatcher) close() {
	if f != nil && f.events != nil {
		_ = f.events.Close()
	}
}

func (f *dirWatcher) channels() (<-chan fsnotify.Event, <-chan error) {
	if f == nil {
		return nil, nil
	}
	return f.events.Events, f.events.Errors
}

// watch starts afresh, since a watch follows a renamed folder and keeps its old name.
func (f *dirWatcher) watch(ctx context.Context, checkouts []checkout) error {
	f.close()
	events, err := fsnotify.NewBufferedWatcher(1024)
	if err != nil {
		return err
	}
	f.events = events
	f.watched = scan.Set{}
	for _, c := range checkouts {
		for level := []string{"."}; len(level) > 0; {
			level, err = f.addLevel(ctx, c, level)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// addLevel watches folders, and returns those below them that git looks into.
func (f *dirWatcher) addLevel(ctx context.Context, c checkout, level []string) (below []string, err error) {
	for _, dir := range level {
		full := filepath.Join(c.repo.Root, dir)
		err = f.events.Add(full)
		if err != nil && !isOutOfReach(err) {
			return nil, err
		}
		f.watched[full] = true
		if dir != "." && !c.trackedDirs[dir] && disk.Exists(filepath.Join(full, ".git")) {
			continue // a repository of its own
		}
		entries, _ := os.ReadDir(full)
		for _, entry := range entries {
			if entry.IsDir() && entry.Name() != ".git" && !isBelow(f.except, filepath.Join(full, entry.Name())) {
				below = append(below, path.Join(dir, entry.Name()))
			}
		}
	}
	// Git fails on a folder that has just become a link; watching too much does no harm.
	ignored, _ := c.repo.Ignored(ctx, below)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return slices.DeleteFunc(below, func(dir string) bool { return ignored[dir] && !c.trackedDirs[dir] }), nil
}

func (f *dirWatcher) needsRewatch(event fsnotify.Event) bool {
	name := filepath.Base(event.Name)
	return name == ".gitignore" || name == ".git" || f.watched[event.Name] || disk.IsDir(event.Name)
}

func isOutOfReach(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR)
}

func isOverflow(err error) bool { return errors.Is(err, fsnotify.ErrEventOverflow) }
