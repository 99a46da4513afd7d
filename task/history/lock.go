package history

import (
	"context"
	"errors"
	"os"
	"time"

	"devtask/internal/disk"
	"devtask/task/record"
)

// usePatience bounds the wait for an InUse, which holds the folder for an instant.
const usePatience = time.Second

// Lock waits, for as long as ctx allows, until nobody else is changing a run's
// record. Load the record only after it, and hold it for no slow work. The run
// is in use meanwhile.
func (s Store) Lock(ctx context.Context, id record.ID) (unlock func(), err error) {
	return s.lock(ctx, id, "record.lock")
}

// Claim waits until nobody else is pushing or deleting a run's result. It may be
// held for slow work, and is taken before Lock. The run is in use meanwhile.
func (s Store) Claim(ctx context.Context, id record.ID) (release func(), err error) {
	return s.lock(ctx, id, "result.lock")
}

func (s Store) lock(ctx context.Context, id record.ID, name string) (func(), error) {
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

// Use tells retention to spare a run, until release or the end of this process.
// Any number may use one run. If the run is gone, the next Load says so.
func (s Store) Use(id record.ID) (release func()) {
	folder, err := os.Open(s.path(id))
	if err != nil {
		return func() {}
	}
	deadline := time.Now().Add(usePatience)
	for errors.Is(disk.TryShare(folder), disk.ErrLocked) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
	return func() { _ = folder.Close() }
}

// InUse reports whether a live process, this one included, uses a run.
func (s Store) InUse(id record.ID) bool {
	folder, err := os.Open(s.path(id))
	if err != nil {
		return false
	}
	defer folder.Close()
	return errors.Is(disk.TryLock(folder), disk.ErrLocked)
}
