package rewrite

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
)

// sameMount reports whether a rename can go from one folder to the other.
func sameMount(a, b string) bool {
	var first, second unix.Stat_t
	if unix.Stat(a, &first) != nil || unix.Stat(b, &second) != nil || first.Dev != second.Dev {
		return false
	}
	// Two mounts can share a device. Linux says so before it looks at the names, and
	// no system renames ".".
	return !errors.Is(unix.Rename(a+"/.", b+"/."), unix.EXDEV)
}

// move is a rename that also crosses file systems.
func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	err := disk.Rename(from, to)
	if !errors.Is(err, unix.EXDEV) {
		return err
	}
	if err = copyDurably(from, to); err != nil {
		return err
	}
	return os.Remove(from)
}

// copyOne copies a file or a symlink.
func copyOne(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	target, err := os.Readlink(from)
	if err != nil {
		return disk.CopyFile(from, to)
	}
	_ = os.Remove(to)
	return os.Symlink(target, to)
}

func copyDurably(from, to string) error {
	if err := copyOne(from, to); err != nil {
		return err
	}
	info, err := os.Lstat(to)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	return disk.SyncPath(to)
}

// removeFlat deletes a folder of slots, which holds no folders.
func removeFlat(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
	}
	return errors.Join(err, os.Remove(dir))
}
