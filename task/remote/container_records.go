package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/task/record"
)

// containerRecord is the file that tracks a container or a Job. It is locked while there is a connection,
// and its modification time is when there last was one.
type containerRecord struct {
	Runner config.Runner `json:"runner"`
	Dir    string        `json:"dir"`
}

// trackContainer records a connection's container or Job. It returns the function that removes it, unless it
// holds a result.
func (d Dialer) trackContainer(e engine, name string) (remove func() error, err error) {
	if e.remove == nil {
		return func() error { return nil }, nil
	}
	path := d.Home.Path(containersDir, name)
	unlock, err := lockRecord(path, new(containerRecord))
	if errors.Is(err, disk.ErrLocked) {
		return nil, fmt.Errorf("another devtask is connected to %s; try again when that has ended", name)
	} else if err != nil {
		unlock = d.writeRecord(path)
	}
	touch := func() { _ = os.Chtimes(path, time.Time{}, time.Now()) }
	live, stop := context.WithCancel(context.Background())
	var touching sync.WaitGroup
	touching.Go(func() {
		for tick := time.Tick(min(e.keep/10, time.Minute)); ; touch() {
			select {
			case <-live.Done():
				return
			case <-tick:
			}
		}
	})
	return func() error {
		defer unlock()
		stop()
		touching.Wait()
		if holdsWork(d.Home, name) {
			return nil
		}
		err := e.remove(context.Background(), name)
		if err == nil || d.Container == "" && errors.Is(err, exec.ErrNotFound) {
			_ = os.Remove(path)
			return nil
		}
		return err
	}, nil
}

// writeRecord ignores errors: without the record, a container is only left behind if devtask is killed.
func (d Dialer) writeRecord(path string) (unlock func()) {
	var note *os.File
	if d.Home.Marked() && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		note, _ = os.CreateTemp(filepath.Dir(path), ".new-")
	}
	if note != nil {
		_ = disk.TryLock(note)
		_ = json.NewEncoder(note).Encode(containerRecord{d.Runner, d.Dir})
		_ = os.Rename(note.Name(), path)
	}
	return func() { _ = note.Close() }
}

// holdsWork reports whether a pending run names the container or Job. A damaged record counts as one that does.
func holdsWork(home disk.Area, name string) bool {
	return slices.ContainsFunc(PendingRuns(home), func(id record.ID) bool {
		var pending PendingRun
		data, err := os.ReadFile(pendingPath(home, id))
		return !errors.Is(err, fs.ErrNotExist) && (json.Unmarshal(data, &pending) != nil || pending.Container == name)
	})
}

func isOverdue(home disk.Area, runner config.Runner, name string) bool {
	info, err := os.Stat(home.Path(containersDir, name))
	return errors.Is(err, fs.ErrNotExist) || err == nil && time.Since(info.ModTime()) > RetentionOf(runner)
}

// RetentionOf is how long a runner keeps a result that was not received. Zero means forever.
func RetentionOf(runner config.Runner) time.Duration { return Tools{}.engineOf(runner, "").keep }

// IsExpired reports whether the run's container or pod may have been removed by now. That is always true if
// the record names none, since such a container ended with its connection.
func (t PendingRun) IsExpired(home disk.Area) bool {
	return RetentionOf(t.Runner) > 0 && (t.Container == "" || isOverdue(home, t.Runner, t.Container))
}

// RemoveUnusedContainers removes the containers and Jobs that have no connection, and hold no result or an
// expired one. If runner is not empty, it removes only that runner's.
func RemoveUnusedContainers(ctx context.Context, tools Tools, home disk.Area, runner string) (warnings []string) {
	for _, entry := range disk.List(home.Path(containersDir)) {
		name := entry.Name()
		if strings.HasPrefix(name, ".") {
			continue
		}
		if err := tools.removeIfUnused(ctx, home, name, runner); err != nil {
			warnings = append(warnings, fmt.Sprintf("The container or Job %s could not be removed: %v. "+
				"To stop trying, delete %s", name, err, home.Path(containersDir, name)))
		}
	}
	return warnings
}

func (t Tools) removeIfUnused(ctx context.Context, home disk.Area, name, runner string) error {
	var left containerRecord
	path := home.Path(containersDir, name)
	release, err := lockRecord(path, &left)
	if IsBusyOrGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer release()
	if runner != "" && runner != left.Runner.Name || holdsWork(home, name) && !isOverdue(home, left.Runner, name) {
		return nil
	}
	if disk.IsDir(left.Dir) {
		t.Dir = left.Dir
	}
	if remove := t.engineOf(left.Runner, "").remove; remove != nil {
		if err = remove(ctx, name); err != nil {
			return err
		}
	}
	return os.Remove(path)
}
