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

// Touch gives a file, or a link itself, the present time of its file system.
func Touch(path string) error {
	if err := unix.UtimesNanoAt(unix.AT_FDCWD, path, nil, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return &fs.PathError{Op: "date", Path: path, Err: err}
	}
	return nil
}
