package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/task/record"
)

// Whatever a runner may hold is recorded in these directories first, so that a sweep finds it after a crash.
// A record has the runner's whole definition, since the config may change.
const (
	pendingDir    = "away"
	discardedDir  = "discarded"
	containersDir = "made"
)

// PendingRun records that a runner may hold the result of a run.
type PendingRun struct {
	Version int           `json:"version"`
	Runner  config.Runner `json:"runner"`
	Repo    Place         `json:"place"`
	// Dir is where the runner's tool was started.
	Dir string `json:"dir"`
	// Host is the machine, and Node what its cluster calls it.
	Host string `json:"host"`
	Node string `json:"node,omitempty"`
	// Container is the container or Job that has the work.
	Container string `json:"container,omitempty"`
	// Outputs are the task's globs, relative to the root of the tree.
	Outputs []string `json:"outputs,omitempty"`
}

func pendingPath(home disk.Area, id record.ID) string { return home.Path(pendingDir, string(id)) }

// IsPending reports whether a runner may still have the work of a run.
func IsPending(home disk.Area, id record.ID) bool { return disk.Exists(pendingPath(home, id)) }

// DropPending deletes the record, so that no sweep looks for the run on its runner.
func DropPending(home disk.Area, id record.ID) error { return os.Remove(pendingPath(home, id)) }

// Store writes the record durably.
func (t PendingRun) Store(home disk.Area, id record.ID) error {
	t.Version = Version
	if err := os.MkdirAll(home.Path(pendingDir), 0o700); err != nil {
		return err
	}
	// The draft is in the state directory itself, where a sweep removes temporary files.
	draft := home.Path(".tmp-ticket-" + string(id))
	if err := disk.WriteDurably(draft, func(w io.Writer) error { return json.NewEncoder(w).Encode(t) }); err != nil {
		return err
	}
	if err := disk.Rename(draft, pendingPath(home, id)); err != nil {
		return err
	}
	return disk.SyncPath(home.Path(pendingDir))
}

// PendingRuns lists the runs whose results may still be on a runner.
func PendingRuns(home disk.Area) []record.ID { return idsIn(home.Path(pendingDir)) }

func idsIn(dir string) (ids []record.ID) {
	for _, entry := range disk.List(dir) {
		if !strings.HasPrefix(entry.Name(), ".") {
			ids = append(ids, record.ID(entry.Name()))
		}
	}
	return ids
}

// LockPending reads a run's record, and locks out other sweeps until release is called.
func LockPending(home disk.Area, id record.ID) (t PendingRun, release func(), err error) {
	release, err = lockRecord(pendingPath(home, id), &t)
	return t, release, err
}

// MarkDiscarded moves a run's record to discardedDir, so that the next connection deletes the run on its runner.
func MarkDiscarded(home disk.Area, id record.ID) error {
	if err := os.MkdirAll(home.Path(discardedDir), 0o700); err != nil {
		return err
	}
	return disk.Rename(pendingPath(home, id), DiscardedPath(home, id))
}

// DiscardedPath returns the path of a discarded run's record.
func DiscardedPath(home disk.Area, id record.ID) string { return home.Path(discardedDir, string(id)) }

// Discarded lists the runs that are yet to be deleted on their runners.
func Discarded(home disk.Area) []record.ID { return idsIn(home.Path(discardedDir)) }

// LockDiscarded is LockPending for a discarded run.
func LockDiscarded(home disk.Area, id record.ID) (t PendingRun, release func(), err error) {
	release, err = lockRecord(DiscardedPath(home, id), &t)
	return t, release, err
}

// IsBusyOrGone reports whether locking failed because another devtask has the record, or has deleted it.
func IsBusyOrGone(err error) bool {
	return errors.Is(err, disk.ErrLocked) || errors.Is(err, fs.ErrNotExist)
}

func lockRecord[T PendingRun | containerRecord](path string, into *T) (release func(), err error) {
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

// Received is the stored detail of the receive step. It is written with the verdict and is in no event, so a
// record that has it has the result too.
const Received = "home"

// WasReceived reports whether a remote run's result is in its local record.
func WasReceived(run record.Run) bool {
	return slices.ContainsFunc(run.Steps, func(s record.Step) bool {
		return s.Name == record.StepReceive && s.Detail == Received
	})
}

// CheckReceived refuses a run whose result is still on its runner. IsPending is not enough: it is also true
// when the result has arrived and only the acknowledgement was lost.
func CheckReceived(home disk.Area, run record.Run) error {
	if run.Runner == "" || run.HasChanges() || WasReceived(run) || !IsPending(home, run.ID) {
		return nil
	}
	return record.CodeRefused.Errorf(
		"the work of run %s is still on runner %s; to receive it: devtask sweep", run.ID, run.Runner)
}

// Discard deletes a discarded run on its runner, and then its local record in discardedDir.
func (c *Conn) Discard(ctx context.Context, home disk.Area, id record.ID, pending PendingRun) error {
	channel, err := c.Open(Request{Collect: &Collect{Place: pending.Repo, Run: id, Discard: true}})
	if err != nil {
		return err
	}
	defer channel.Close()
	defer context.AfterFunc(ctx, channel.Cancel)()
	report, err := Expect(channel)
	switch {
	case err != nil:
	case report.End != nil: // a worker that does not know Discard deletes a run once it is acknowledged
		if err = cmp.Or(SkipResult(channel), channel.Send(Request{Received: true})); err == nil {
			_, err = Expect(channel)
		}
	case !report.Discarded && pending.Container == "":
		err = c.CheckHost(pending)
	}
	if err != nil {
		return err
	}
	return os.Remove(DiscardedPath(home, id))
}

// SkipResult reads past the pack and the archive that follow an End.
func SkipResult(channel *ClientChannel) error {
	skip := func(io.Reader) error { return nil }
	return cmp.Or(channel.ReceiveBody(skip), channel.ReceiveBody(skip))
}

// CheckHost returns an error if the connection leads to another machine than the run was on. A missing run
// then proves nothing.
func (c *Conn) CheckHost(pending PendingRun) error {
	if c.Hello.Host != pending.Host {
		return fmt.Errorf("it ran on %s, and %s has answered now", text.Safe(pending.Host), text.Safe(c.Hello.Host))
	}
	return nil
}
