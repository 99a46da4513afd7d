package disk

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// SetTime sets the time of a file, or of a link itself.
func SetTime(path string, nanoseconds int64) error {
	when := unix.NsecToTimespec(nanoseconds)
	err := unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return &fs.PathError{Op: "date", Path: path, Err: err}
	}
	return nil
}
