package scan

import (
	"path"

	"golang.org/x/sys/unix"
)

// Cursor is Lstat for many sorted paths below Root. It keeps the last one's directory open, so that the kernel
// looks up one name for each file, and not its whole path.
type Cursor struct {
	Root   string
	dir    string
	fd     int
	isOpen bool
}

// Lstat returns the identity of a path, or the zero Stat if nothing is there.
func (c *Cursor) Lstat(rel string) Stat {
	dir, name := path.Split(rel)
	if !c.isOpen || dir != c.dir {
		c.Close()
		fd, err := unix.Open(c.Root+"/"+dir, lookUpOnly|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return Lstat(c.Root + "/" + rel)
		}
		c.dir, c.fd, c.isOpen = dir, fd, true
	}
	var stat unix.Stat_t
	if unix.Fstatat(c.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return Stat{}
	}
	return statOf(&stat)
}

// Close closes the open directory.
func (c *Cursor) Close() {
	if c.isOpen {
		_ = unix.Close(c.fd) // nothing was written
	}
	c.isOpen = false
}
