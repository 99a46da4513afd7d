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

// leftover is a container or a Job. Its note is locked while a link to it lasts, and the note's
// modification time is when it last had one.
type leftover struct {
	Runner config.Runner `json:"runner"`
	Dir    string        `json:"dir"`
}

// noteLeftover returns the function that removes a link's container or Job, unless that holds work.
func (d Dialer) noteLeftover(e engine, name string) (remove func() error, err error) {
	if e.remove == nil {
		return func() error { return nil }, nil
	}
	path := d.Home.Path(leftoversName, name)
	unlock, err := claim(path, new(leftover))
	if errors.Is(err, disk.ErrLocked) {
		return nil, fmt.Errorf("another devtask is connected to %s; try again when that has ended", name)
	} else if err != nil {
		unlock = d.writeNote(path)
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

// writeNote may fail without a word. Then only a link that is killed leaves something.
func (d Dialer) writeNote(path string) (unlock func()) {
	var note *os.File
	if d.Home.Marked() && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		note, _ = os.CreateTemp(filepath.Dir(path), ".new-")
	}
	if note != nil {
		_ = disk.TryLock(note)
		_ = json.NewEncoder(note).Encode(leftover{d.Runner, d.Dir})
		_ = os.Rename(note.Name(), path)
	}
	return func() { _ = note.Close() }
}

// holdsWork reports whether a ticket leads to a container or Job. A damaged one may.
func holdsWork(home disk.Area, name string) bool {
	return slices.ContainsFunc(Ticketed(home), func(id record.ID) bool {
		var ticket Ticket
		data, err := os.ReadFile(ticketOf(home, id))
		return !errors.Is(err, fs.ErrNotExist) && (json.Unmarshal(data, &ticket) != nil || ticket.Container == name)
	})
}

func isOverdue(home disk.Area, runner config.Runner, name string) bool {
	info, err := os.Stat(home.Path(leftoversName, name))
	return errors.Is(err, fs.ErrNotExist) || err == nil && time.Since(info.ModTime()) > KeepOf(runner)
}

// KeepOf is how long a runner holds work that was not received, or zero if it does so for good.
func KeepOf(runner config.Runner) time.Duration { return Tools{}.engineOf(runner, "").keep }

// IsExpired reports whether the container or pod of a run need no longer exist. So it is for a ticket
// that names none, whose container went with its connection.
func (t Ticket) IsExpired(home disk.Area) bool {
	return KeepOf(t.Runner) > 0 && (t.Container == "" || isOverdue(home, t.Runner, t.Container))
}

// RemoveLeftovers removes the containers and Jobs that have no link, and hold no work or have held it
// for too long. With the name of a runner, it only removes that one's.
func RemoveLeftovers(ctx context.Context, tools Tools, home disk.Area, runner string) (warnings []string) {
	for _, entry := range disk.List(home.Path(leftoversName)) {
		name := entry.Name()
		if strings.HasPrefix(name, ".") {
			continue
		}
		if err := tools.removeLeftover(ctx, home, name, runner); err != nil {
			warnings = append(warnings, fmt.Sprintf("The container or Job %s could not be removed: %v. "+
				"To stop trying, delete %s", name, err, home.Path(leftoversName, name)))
		}
	}
	return warnings
}

func (t Tools) removeLeftover(ctx context.Context, home disk.Area, name, runner string) error {
	var left leftover
	path := home.Path(leftoversName, name)
	release, err := claim(path, &left)
	if IsTaken(err) {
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
