// Package watch tells when the user has saved a file that git does not ignore.
// It watches folders and not files, and so sees editors that save by renaming.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
)

const (
	// quiet is how long after the last write a save counts as complete.
	quiet = 150 * time.Millisecond
	// longestWait keeps a steady stream of writes from putting a run off for ever.
	longestWait = 2 * time.Second
)

// Watcher watches one checkout.
type Watcher struct {
	repo   git.Repo
	events *fsnotify.Watcher
	except string
	// tracked files count even where a rule ignores them.
	tracked, trackedDirs scan.Set
}

// Start watches every folder that is not ignored, apart from except.
func Start(ctx context.Context, repo git.Repo, except string) (*Watcher, error) {
	events, err := fsnotify.NewBufferedWatcher(1024)
	if err != nil {
		return nil, explain(err)
	}
	w := &Watcher{repo: repo, events: events, except: except}
	if err = w.rescan(ctx); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close stops watching.
func (w *Watcher) Close() { _ = w.events.Close() }

func explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return errors.New("the system has run out of file watches, so saves would be missed. " +
			"Ignore large folders in .gitignore, or raise the limit: sudo sysctl fs.inotify.max_user_watches=524288")
	case errors.Is(err, syscall.EMFILE):
		return errors.New("the system has run out of watchers or open files, so saves would be missed. " +
			"Close other watchers, or raise ulimit -n and the sysctl fs.inotify.max_user_instances")
	default:
		return fmt.Errorf("cannot watch your files: %w", err)
	}
}

func (w *Watcher) rescan(ctx context.Context) error {
	entries, err := w.repo.Entries(ctx)
	if err != nil {
		return err
	}
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	w.tracked, w.trackedDirs = scan.SetOf(paths), scan.Parents(paths)
	return w.add(ctx, []string{"."})
}

// add watches folders and those below them, asking git once for each level.
func (w *Watcher) add(ctx context.Context, level []string) (err error) {
	for len(level) > 0 && err == nil {
		var below []string
		for _, dir := range level {
			full := filepath.Join(w.repo.Root, dir)
			if addErr := w.events.Add(full); addErr != nil && !errors.Is(addErr, fs.ErrNotExist) && !errors.Is(addErr, fs.ErrPermission) {
				return explain(addErr)
			}
			entries, _ := os.ReadDir(full)
			for _, entry := range entries {
				if entry.IsDir() {
					below = append(below, path.Join(dir, entry.Name()))
				}
			}
		}
		level, err = w.relevant(ctx, below)
	}
	return err
}

func (w *Watcher) relevant(ctx context.Context, paths []string) ([]string, error) {
	known := func(p string) bool { return w.tracked[p] || w.trackedDirs[p] }
	paths = slices.DeleteFunc(paths, func(p string) bool {
		_, linked := disk.SymlinkOnWay(w.repo.Root, path.Dir(p))
		return linked || path.Base(p) == ".git" || !known(p) && isEditorFile(path.Base(p)) ||
			w.except != "" && disk.Within(w.except, filepath.Join(w.repo.Root, p))
	})
	ignored, err := w.repo.Ignored(ctx, paths)
	if err != nil {
		return nil, err
	}
	// A rule such as build/ only matches a folder, and git cannot tell that of one that is gone.
	var gone []string
	for _, p := range paths {
		if !known(p) && !ignored[p] && !disk.Exists(filepath.Join(w.repo.Root, p)) {
			gone = append(gone, p+"/")
		}
	}
	ignoredDirs, err := w.repo.Ignored(ctx, gone)
	return slices.DeleteFunc(paths, func(p string) bool { return !known(p) && (ignored[p] || ignoredDirs[p+"/"]) }), err
}

// isEditorFile matches swap, backup and lock files, which change while one types.
func isEditorFile(name string) bool {
	return name == "4913" || strings.HasSuffix(name, "~") || strings.HasPrefix(name, ".#") || strings.HasSuffix(name, "___") ||
		strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#") || name[0] == '.' && strings.HasPrefix(path.Ext(name), ".sw")
}

// Next waits for the next save.
func (w *Watcher) Next(ctx context.Context) error {
	for {
		touched, overflowed, err := w.burst(ctx)
		if err != nil {
			return err
		}
		paths, err := w.relevant(ctx, slices.Sorted(maps.Keys(touched)))
		switch {
		case err != nil:
			return err
		case overflowed || slices.ContainsFunc(paths, func(p string) bool { return path.Base(p) == ".gitignore" }):
			return w.rescan(ctx)
		case len(paths) > 0:
			return w.add(ctx, slices.DeleteFunc(paths, func(p string) bool { return !disk.IsDir(filepath.Join(w.repo.Root, p)) }))
		}
	}
}

// burst collects events until there is a pause.
func (w *Watcher) burst(ctx context.Context) (touched scan.Set, overflowed bool, err error) {
	touched = scan.Set{}
	var pause, deadline <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil, false, context.Cause(ctx)
		case <-pause:
			return touched, overflowed, nil
		case <-deadline:
			return touched, overflowed, nil
		case failure := <-w.events.Errors:
			if overflowed = errors.Is(failure, fsnotify.ErrEventOverflow); !overflowed {
				return nil, false, explain(failure)
			}
		case event := <-w.events.Events:
			rel, relErr := filepath.Rel(w.repo.Root, event.Name)
			if relErr != nil || rel == "." || event.Op == fsnotify.Chmod {
				continue
			}
			touched[rel] = true
		}
		if pause = time.After(quiet); deadline == nil {
			deadline = time.After(longestWait)
		}
	}
}
