package pty

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// unlock lets the other end of a master be opened, and returns its path.
func unlock(master int) (name string, err error) {
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	return fmt.Sprint("/dev/pts/", number), errors.Join(err, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
}
