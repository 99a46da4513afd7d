package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// clone leaves the work to io.Copy, whose copy_file_range clones where that is possible.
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
