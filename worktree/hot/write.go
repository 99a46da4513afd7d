package hot

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"devtask/internal/crash"
	"devtask/internal/disk"
)

// inParent calls do with the open directory of a path below root, and the path's last name. It follows no symlink
// on the way, not even one that the task makes meanwhile.
func inParent(root, rel string, create bool, do func(dir int, name string) error) error {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open(root, flags, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(dir) }()
	for name := range strings.SplitSeq(path.Dir(rel), "/") {
		if create {
			_ = unix.Mkdirat(dir, name, 0o777) // it may be there
		}
		next, openErr := unix.Openat(dir, name, flags, 0)
		if openErr != nil {
			return openErr
		}
		_ = unix.Close(dir)
		dir = next
	}
	return do(dir, path.Base(rel))
}

// moveInto renames a file to a path below root.
func moveInto(file, root, rel string) error {
	_ = os.Mkdir(root, 0o700) // it may be there
	crash.Point("before a save is moved to " + filepath.Base(root))
	return inParent(root, rel, true, func(dir int, name string) error {
		return unix.Renameat(unix.AT_FDCWD, file, dir, name)
	})
}

// removeFile deletes a file or link below root, if there is one. It also deletes the directories that this leaves
// empty, apart from those that the directory model has too. Model may be "".
func removeFile(root, rel, model string) error {
	if !fileAt(root, rel).Storable() {
		return nil
	}
	unlink := func(rel string, flags int) error {
		return inParent(root, rel, false, func(dir int, name string) error { return unix.Unlinkat(dir, name, flags) })
	}
	if err := unlink(rel, 0); err != nil {
		return err
	}
	for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
		if model != "" && disk.IsDir(filepath.Join(model, dir)) || unlink(dir, unix.AT_REMOVEDIR) != nil {
			break
		}
	}
	return nil //nolint:nilerr // a directory that is not empty stays
}
