package disk

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// ErrLocked means that a live process holds the lock.
var ErrLocked = errors.New("locked by another process")

// Lock waits for the lock file at path, for as long as ctx allows. A free lock is taken even if ctx has ended.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	locked, err := lock.TryLock()
	if !locked && err == nil {
		locked, err = lock.TryLockContext(ctx, 5*time.Millisecond)
	}
	if !locked {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// TryLock locks an open file until it is closed or this process dies. The flock package takes only
// paths, and a lease must be locked before it is renamed to its path.
func TryLock(f *os.File) error { return tryLock(f, unix.LOCK_EX) }

// TryShare is TryLock for readers, who do not exclude each other.
func TryShare(f *os.File) error { return tryLock(f, unix.LOCK_SH) }

func tryLock(f *os.File, kind int) error {
	err := unix.Flock(int(f.Fd()), kind|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}
