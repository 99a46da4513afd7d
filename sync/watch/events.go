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

// dirWatcher receives file events. It watches directories and not files, so it sees editors that save by renaming.
type dirWatcher struct {
	except  string
	events  *fsnotify.Watcher
	watched scan.Set
}

func (d *dirWatcher) close() {
	if d != nil && d.events != nil {
		_ = d.events.Close()
	}
}

func (d *dirWatcher) channels() (<-chan fsnotify.Event, <-chan error) {
	if d == nil {
		return nil, nil
	}
	return d.events.Events, d.events.Errors
}

// watch starts afresh, since a watch follows a renamed directory and keeps its old name.
func (d *dirWatcher) watch(ctx context.Context, checkouts []checkout) error {
	d.close()
	events, err := fsnotify.NewBufferedWatcher(1024)
	if err != nil {
		return err
	}
	d.events = events
	d.watched = scan.Set{}
	for _, c := range checkouts {
		for level := []string{"."}; len(level) > 0; {
			level, err = d.addLevel(ctx, c, level)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// addLevel watches directories, and returns those below them that git looks into.
func (d *dirWatcher) addLevel(ctx context.Context, c checkout, level []string) (below []string, err error) {
	for _, dir := range level {
		full := filepath.Join(c.repo.Root, dir)
		err = d.events.Add(full)
		if err != nil && !isOutOfReach(err) {
			return nil, err
		}
		d.watched[full] = true
		if dir != "." && !c.trackedDirs[dir] && disk.Exists(filepath.Join(full, ".git")) {
			continue // a repository of its own
		}
		entries, _ := os.ReadDir(full)
		for _, entry := range entries {
			if entry.IsDir() && entry.Name() != ".git" && !isBelow(d.except, filepath.Join(full, entry.Name())) {
				below = append(below, path.Join(dir, entry.Name()))
			}
		}
	}
	// Git fails on a directory that has just become a link; watching too much does no harm.
	ignored, _ := c.repo.Ignored(ctx, below)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return slices.DeleteFunc(below, func(dir string) bool { return ignored[dir] && !c.trackedDirs[dir] }), nil
}

func (d *dirWatcher) needsRewatch(event fsnotify.Event) bool {
	name := filepath.Base(event.Name)
	return name == ".gitignore" || name == ".git" || d.watched[event.Name] || disk.IsDir(event.Name)
}

func isOutOfReach(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR)
}

func isOverflow(err error) bool { return errors.Is(err, fsnotify.ErrEventOverflow) }
