package disk

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ErrLocked means that a live process holds the lock.
var ErrLocked = errors.New("locked by another process")

// TryLock locks f until it is closed or this process dies.
func TryLock(f *os.File) error { return flock(f, unix.LOCK_EX) }

// TryShare is TryLock for those who only look, and so do not exclude each other.
func TryShare(f *os.File) error { return flock(f, unix.LOCK_SH) }

func flock(f *os.File, kind int) error {
	err := unix.Flock(int(f.Fd()), kind|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// Lock waits for the lock file at path, for as long as ctx allows.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = f.Close() }
	for {
		if err = TryLock(f); err == nil {
			return unlock, nil
		}
		if errors.Is(err, ErrLocked) {
			select {
			case <-time.After(5 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
		unlock()
		return nil, err
	}
}
