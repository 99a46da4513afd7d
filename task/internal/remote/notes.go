package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/task/record"
)

// What may be left at a far end is noted in devtask's folder first, so that a sweep finds it
// after any death. A note has the runner's whole definition, since the config may change.
const (
	ticketsName   = "away"
	leftoversName = "made"
)

// Ticket says that a runner may have the work of a run.
type Ticket struct {
	Version int           `json:"version"`
	Runner  config.Runner `json:"runner"`
	Place   Place         `json:"place"`
	// Dir is where the runner's tool was started.
	Dir string `json:"dir"`
	// Host is the machine, and Node what its cluster calls it.
	Host string `json:"host"`
	Node string `json:"node,omitempty"`
	// Outputs are the globs of the task's, from the top of the tree.
	Outputs []string `json:"outputs,omitempty"`
}

func ticketOf(home disk.Area, id record.ID) string { return home.Path(ticketsName, string(id)) }

// HasTicket reports whether a runner may still have the work of a run.
func HasTicket(home disk.Area, id record.ID) bool { return disk.Exists(ticketOf(home, id)) }

// DropTicket means that no sweep will look for a run on its runner.
func DropTicket(home disk.Area, id record.ID) error { return os.Remove(ticketOf(home, id)) }

// Store waits until the disk has the ticket.
func (t Ticket) Store(home disk.Area, id record.ID) error {
	t.Version = Version
	if err := os.MkdirAll(home.Path(ticketsName), 0o700); err != nil {
		return err
	}
	// A half-written file is swept from the home itself.
	draft := home.Path(".tmp-ticket-" + string(id))
	if err := disk.WriteDurably(draft, func(w io.Writer) error { return json.NewEncoder(w).Encode(t) }); err != nil {
		return err
	}
	if err := disk.Rename(draft, ticketOf(home, id)); err != nil {
		return err
	}
	return disk.SyncPath(home.Path(ticketsName))
}

// Ticketed lists the runs that have a ticket.
func Ticketed(home disk.Area) (ids []record.ID) {
	for _, entry := range disk.List(home.Path(ticketsName)) {
		if !strings.HasPrefix(entry.Name(), ".") {
			ids = append(ids, record.ID(entry.Name()))
		}
	}
	return ids
}

// Claim reads a run's ticket, and keeps other sweeps from it until release.
func Claim(home disk.Area, id record.ID) (t Ticket, release func(), err error) {
	release, err = claim(ticketOf(home, id), &t)
	return t, release, err
}

func claim[T Ticket | leftover](path string, into *T) (release func(), err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if errors.Is(disk.TryLock(file), disk.ErrLocked) || !disk.Exists(path) {
		err = disk.ErrLocked
	} else if json.NewDecoder(file).Decode(into) != nil {
		err = fmt.Errorf("%s is damaged; delete it", path)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return func() { _ = file.Close() }, nil
}

// leftover is a container or a Job. Its note is locked while its link lasts.
type leftover struct {
	Runner config.Runner `json:"runner"`
	Dir    string        `json:"dir"`
}

// noteLeftover returns the function that removes what a link makes under a name.
func (d Dialer) noteLeftover(e engine, name string) (remove func(isClean bool) error) {
	if e.remove == nil {
		return func(bool) error { return nil }
	}
	path := d.Home.Path(leftoversName, name)
	// Without the note, only a link that is killed leaves something.
	var note *os.File
	if d.Home.Marked() && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		note, _ = os.CreateTemp(filepath.Dir(path), ".new-")
	}
	if note != nil {
		_ = disk.TryLock(note)
		_ = json.NewEncoder(note).Encode(leftover{d.Runner, d.Dir})
		_ = os.Rename(note.Name(), path)
	}
	return func(isClean bool) (err error) {
		defer note.Close()
		if !isClean || !e.isTidy {
			err = e.remove(context.Background(), name)
		}
		if err == nil || errors.Is(err, exec.ErrNotFound) {
			_ = os.Remove(path)
			return nil
		}
		return err
	}
}

// RemoveLeftovers removes the containers and Jobs of calls that have died.
func RemoveLeftovers(ctx context.Context, tools Tools, home disk.Area) (warnings []string) {
	for _, entry := range disk.List(home.Path(leftoversName)) {
		var left leftover
		path := home.Path(leftoversName, entry.Name())
		release, err := claim(path, &left)
		if err != nil {
			continue
		}
		if disk.IsDir(left.Dir) {
			tools.Dir = left.Dir
		}
		if remove := tools.engineOf(left.Runner, "").remove; remove != nil {
			err = remove(ctx, entry.Name())
		}
		if err == nil {
			_ = os.Remove(path)
		} else {
			warnings = append(warnings, fmt.Sprintf("Runner %s may still have %s, which could not be removed: %v. "+
				"To stop trying, delete %s", left.Runner.Name, entry.Name(), err, path))
		}
		release()
	}
	return warnings
}
