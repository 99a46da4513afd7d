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
	if err := awaitLock(ctx, f); err != nil {
		_ = f.Close()
		return nil, err
	}
	return func() { _ = f.Close() }, nil
}

// awaitLock polls, since a flock that blocks cannot be cancelled.
func awaitLock(ctx context.Context, f *os.File) error {
	for {
		if err := TryLock(f); !errors.Is(err, ErrLocked) {
			return err
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
