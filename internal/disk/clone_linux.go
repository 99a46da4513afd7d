package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// io.Copy uses copy_file_range, which clones by itself where that is possible.
func clone(*os.File, string) bool { return false }

// cloneOnly never falls back on a copy.
func cloneOnly(source *os.File, to string) bool {
	target, err := os.Create(to)
	if err != nil {
		return false
	}
	defer target.Close()
	return unix.IoctlFileClone(int(target.Fd()), int(source.Fd())) == nil
}
