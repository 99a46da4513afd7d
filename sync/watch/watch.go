// Package watch reports when a snapshot of a checkout would differ from the last one. It writes nothing.
//
// Git decides what counts as a change (state.go). File events only say when to ask it (events.go), and a slow poll
// covers for events that never come, as on a network share. Without events, the poll is faster.
package watch

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/scan"
)

const (
	// debounce is how long after the last write a save counts as complete.
	debounce = 120 * time.Millisecond
	// longestWait keeps a steady stream of writes from putting a run off for ever.
	longestWait = 2 * time.Second
	// gitFilesInterval is how often git's own files are looked at.
	gitFilesInterval = 250 * time.Millisecond
)

// pollRate is how often git is asked without an event: after least, or after times as long as its last answer
// took, whichever is longer.
type pollRate struct {
	least time.Duration
	times int
}

var (
	withEvents    = pollRate{least: 10 * time.Second, times: 100}
	withoutEvents = pollRate{least: 400 * time.Millisecond, times: 4}
)

// Watcher watches one checkout and its submodules.
type Watcher struct {
	reader   reader
	pollRate pollRate
	// dirs is nil where there are no events.
	dirs *dirWatcher

	mu   sync.Mutex
	last state
	// unconfirmed is set until a snapshot is known to hold the last state. Until then a change that was undone
	// counts too, since the snapshot may have it.
	unconfirmed bool
}

// Start watches all that git sees, apart from the directory except.
func Start(ctx context.Context, repo git.Repo, env proc.Env, except string) (*Watcher, error) {
	// Elsewhere events cost a descriptor for each file, and end at a dangling link.
	return start(ctx, reader{repo: repo, env: env, except: except}, runtime.GOOS == "linux")
}

func start(ctx context.Context, v reader, useEvents bool) (*Watcher, error) {
	w := &Watcher{reader: v, pollRate: withoutEvents, unconfirmed: true}
	w.last = w.reader.read(ctx)
	if w.last.err != nil {
		return nil, cmp.Or(context.Cause(ctx), w.last.err)
	}
	if useEvents {
		w.pollRate = withEvents
		w.dirs = &dirWatcher{except: v.except}
		w.last = w.rewatch(ctx, w.last)
	}
	if ctx.Err() != nil {
		w.Close()
		return nil, context.Cause(ctx)
	}
	return w, nil
}

// Close stops watching.
func (w *Watcher) Close() { w.dirs.close() }

// Include makes the content of these files count, wherever they are and whether or not they exist,
// in place of those of the last call. If it reports that the list has changed, earlier edits of any
// file will not be reported, so the caller must read again what it has read. Next must not be running.
func (w *Watcher) Include(ctx context.Context, paths []string) (changed bool) {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	if slices.Equal(paths, w.reader.included) {
		return false
	}
	w.reader.included = paths
	now := w.reader.read(ctx)
	maps.Copy(now.gitFiles, w.last.gitFiles) // the watches were chosen by these
	w.advance(now)
	return true
}

// SnapshotTaken tells the watcher that the round has its snapshot.
func (w *Watcher) SnapshotTaken() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unconfirmed = w.unconfirmed && w.last.files.changed()
}

// Seen returns the files that a snapshot would have read at the last look, by their full paths.
func (w *Watcher) Seen() map[string]scan.Stat {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.last.files)
}

// Next waits for the next change.
func (w *Watcher) Next(ctx context.Context) error {
	for {
		rewatch, err := w.await(ctx)
		if err != nil {
			return err
		}
		now := w.reader.read(ctx)
		// Git's own files may have changed since await last checked them.
		rewatch = rewatch || !maps.Equal(now.gitFiles, w.last.gitFiles)
		if w.dirs != nil && rewatch {
			now = w.rewatch(ctx, now)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if w.advance(now) {
			return nil
		}
	}
}

// rewatch watches the directories of a state, and reads the state again: a write in a directory that was not yet
// watched has caused no event.
func (w *Watcher) rewatch(ctx context.Context, seen state) state {
	if seen.err != nil {
		seen.checkouts = w.last.checkouts
	}
	if err := w.dirs.watch(ctx, seen.checkouts); err != nil {
		w.fallBackToPolling()
	}
	now := w.reader.read(ctx)
	now.gitFiles = seen.gitFiles // the watches were chosen by these
	return now
}

// fallBackToPolling gives up on events, as when the system has no inotify watches or instances left. That also
// frees the watches that we have, for other programs.
func (w *Watcher) fallBackToPolling() {
	w.dirs.close()
	w.dirs, w.pollRate = nil, withoutEvents
}

func (w *Watcher) advance(now state) (changed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed = !slices.Equal(now.content, w.last.content) || w.unconfirmed && !maps.Equal(now.files, w.last.files)
	if now.err != nil {
		now.checkouts = w.last.checkouts
	}
	w.last = now
	w.unconfirmed = w.unconfirmed || changed
	return changed
}

// await returns when it is time to ask git. It reports whether the set of directories to watch may have changed.
func (w *Watcher) await(ctx context.Context) (rewatch bool, err error) {
	ticker := time.NewTicker(gitFilesInterval)
	defer ticker.Stop()
	poll := time.After(max(w.pollRate.least, time.Duration(w.pollRate.times)*w.last.took))
	events, failures := w.dirs.channels()
	gitFiles := w.last.gitFiles
	var pause, deadline <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-pause:
			return rewatch, nil
		case <-deadline:
			return rewatch, nil
		case <-poll:
			return rewatch, nil
		case <-ticker.C:
			if !gitFiles.changed() {
				continue
			}
			gitFiles = gitFiles.again()
			rewatch = true
		case failure := <-failures:
			if !isOverflow(failure) {
				w.fallBackToPolling()
				return false, nil
			}
			rewatch = true
		case event := <-events:
			rewatch = rewatch || w.dirs.needsRewatch(event)
		}
		pause = time.After(debounce)
		poll = nil
		if deadline == nil {
			deadline = time.After(longestWait)
		}
	}
}
