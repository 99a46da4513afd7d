package scan

import (
	"os"
	"time"
)

// Moment is a time on the clock of a file system, which may be as coarse as two
// seconds, in nanoseconds.
type Moment int64

// coarsestClock bounds the wait for a file system's clock to move on.
const coarsestClock = 3 * time.Second

// Now returns a moment that is later than every write so far on the file system
// of dir, and no later than any write to come. Dir must be a directory of ours.
func Now(dir string) (Moment, error) {
	if err := os.Chmod(dir, 0o700); err != nil {
		return 0, err
	}
	return After(dir, Moment(Lstat(dir).CTime))
}

// After waits until the clock of the file system has passed a moment, and returns
// its time. It reads the clock by touching probe, which must be ours.
func After(probe string, moment Moment) (Moment, error) {
	for started := time.Now(); ; time.Sleep(250 * time.Microsecond) {
		if err := os.Chmod(probe, os.FileMode(Lstat(probe).Mode&0o777)); err != nil {
			return 0, err
		}
		now := Moment(Lstat(probe).CTime)
		if now > moment || time.Since(started) > coarsestClock {
			return now, nil
		}
	}
}
