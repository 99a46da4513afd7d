package disk

import (
	"golang.org/x/sys/unix"

	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Exists reports whether anything, even a dangling symlink, is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path is a real directory, not a symlink to one.
func IsDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// Within reports whether path is dir or lies below it, by name alone.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// From resolves a relative path against dir.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Resolve follows the symlinks in as much of path as exists.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(Resolve(parent), filepath.Base(path))
}

// SymlinkOnWay returns the first part of rel, below root, that is a symlink.
func SymlinkOnWay(root, rel string) (link string, found bool) {
	for part := range strings.SplitSeq(filepath.Clean(rel), "/") {
		link = filepath.Join(link, part)
		info, err := os.Lstat(filepath.Join(root, link))
		if err != nil {
			break
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return link, true
		}
	}
	return "", false
}

// IsBehindSymlink reports whether rel, below root, has a symlink among its parents, and so may be elsewhere.
func IsBehindSymlink(root, rel string) bool {
	_, found := SymlinkOnWay(root, filepath.Dir(rel))
	return found
}

// Same reports whether two paths lead to one file or directory. On a disk that
// ignores letter case, their names cannot tell.
func Same(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Contains is Within that also sees through symlinks and letter case.
func Contains(dir, path string) bool {
	if Within(dir, path) || Same(dir, path) {
		return true
	}
	parent := filepath.Dir(path)
	return parent != path && Contains(dir, parent)
}

// OnOneFileSystem reports whether two paths are on one file system, or would be once they are created.
func OnOneFileSystem(a, b string) bool {
	nearest := func(path string) (stat unix.Stat_t) {
		for unix.Stat(path, &stat) != nil && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
		return stat
	}
	return nearest(a).Dev == nearest(b).Dev
}

// CanBePrivate reports whether a path in a shared directory is a directory of this user's alone, or is free for one.
func CanBePrivate(path string) bool {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return unix.Access(filepath.Dir(path), unix.W_OK) == nil
	}
	return int(stat.Uid) == os.Getuid() && stat.Mode&unix.S_IFMT == unix.S_IFDIR && stat.Mode&0o077 == 0
}
