package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func clone(source *os.File, to string) bool {
	return unix.Fclonefileat(int(source.Fd()), unix.AT_FDCWD, to, 0) == nil
}

// cloneOnly never falls back on a copy.
func cloneOnly(source *os.File, to string) bool { return clone(source, to) }
