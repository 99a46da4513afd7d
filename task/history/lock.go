package history

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"devtask/internal/disk"
	"devtask/task/record"
)

const (
	// useTimeout bounds the wait for InUse, which locks the directory for an instant.
	useTimeout = time.Second
	// updateTimeout bounds the wait for a record's lock, which is held for one write.
	updateTimeout = 10 * time.Second
)

// Update changes the record of a finished run under its lock, and appends an "amended" event. It takes
// no context: it records something that has already happened, so Ctrl-C must not stop it.
func (s Store) Update(id record.ID, change func(*record.Run) error) (record.Run, error) {
	unlock, err := s.lock(context.Background(), id, "record.lock", updateTimeout)
	if err != nil {
		return record.Run{}, fmt.Errorf("cannot lock the record of run %s: %w", id, err)
	}
	defer unlock()
	run, err := s.Load(id)
	if err == nil {
		err = change(&run)
	}
	if err != nil {
		return record.Run{}, err
	}
	return run, s.amend(run)
}

// UpdateResult is Update for a run's result, which must exist.
func (s Store) UpdateResult(id record.ID, change func(*record.Result)) error {
	_, err := s.Update(id, func(run *record.Run) error {
		if run.Result == nil {
			return fmt.Errorf("run %s no longer has a result", id)
		}
		change(run.Result)
		return nil
	})
	return err
}

// Claim keeps other processes from pushing or deleting a run's result. It may be held during slow work,
// and is taken before Update. Only a record that is loaded after it shows whether the result still exists.
func (s Store) Claim(ctx context.Context, id record.ID, timeout time.Duration) (release func(), err error) {
	release, err = s.lock(ctx, id, "result.lock", timeout)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, record.CodeRefused.Errorf(
			"another devtask is pushing or deleting the result of run %s; try again when it has ended", id)
	}
	return release, err
}

// lock takes a lock file in a run's directory, and marks the run as in use while it is held.
func (s Store) lock(ctx context.Context, id record.ID, name string, timeout time.Duration) (func(), error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	release := s.Use(id)
	unlock, err := disk.Lock(ctx, s.path(id, name))
	if err != nil {
		release()
		return nil, err
	}
	return func() {
		unlock()
		release()
	}, nil
}

// Use keeps retention from dropping a run, until release is called or this process ends. Any number of
// processes may use a run. If the run is gone, the next Load says so.
func (s Store) Use(id record.ID) (release func()) {
	dir, err := os.Open(s.path(id))
	if err != nil {
		return func() {}
	}
	deadline := time.Now().Add(useTimeout)
	for errors.Is(disk.TryShare(dir), disk.ErrLocked) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
	return func() { _ = dir.Close() }
}

// InUse reports whether a live process, this one included, uses a run.
func (s Store) InUse(id record.ID) bool {
	dir, err := os.Open(s.path(id))
	if err != nil {
		return false
	}
	defer dir.Close()
	return errors.Is(disk.TryLock(dir), disk.ErrLocked)
}
