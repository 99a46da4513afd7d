package worktree

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
)

// NameOf is what a repository is called: some tools name things after the
// folder that they run in.
func NameOf(repo git.Repo) string {
	dir := repo.Common
	if strings.HasPrefix(filepath.Base(dir), ".") {
		dir = filepath.Dir(dir)
	}
	return text.Slug(strings.TrimSuffix(filepath.Base(dir), ".git"))
}

// keyLength is that of the digest which ends a root's name.
const keyLength = 10

// Root is the folder, inside parent, for one repository's slots. Its name is short, since
// the path of a Unix socket has room for about 100 bytes. A root with the longer name that
// earlier versions gave stays in use while it holds anything: build caches know its path.
func Root(parent string, repo git.Repo) string {
	parent = disk.Resolve(parent)
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(repo.Common)))[:keyLength]
	if long := disk.Area(filepath.Join(parent, NameOf(repo)+"-"+key)); long.Marked() && !isVacant(long) {
		return string(long)
	}
	return filepath.Join(parent, key)
}

// ofOneRepository reports whether two roots differ at most in the length of their names.
func ofOneRepository(a, b string) bool {
	return a[max(0, len(a)-keyLength):] == b[max(0, len(b)-keyLength):]
}

// isVacant reports whether a root has no folders but empty ones.
func isVacant(root disk.Area) bool {
	return !slices.ContainsFunc(disk.List(string(root)), func(entry fs.DirEntry) bool {
		return entry.IsDir() && len(disk.List(root.Path(entry.Name()))) > 0
	})
}

// removeIfVacant removes a vacant root with a long name. A slot goes only while it is empty, so
// a run that has just claimed one keeps the root.
func removeIfVacant(root disk.Area) error {
	if len(filepath.Base(string(root))) <= keyLength || !root.Marked() || !isVacant(root) {
		return nil
	}
	for _, s := range slotsIn(root) {
		_ = syscall.Rmdir(s.path())
	}
	if slices.ContainsFunc(disk.List(string(root)), fs.DirEntry.IsDir) {
		return nil
	}
	return root.Remove(string(root))
}

// RescueDir is the folder, in a root, for patches that a run's own folder did not take.
func RescueDir(root string) string { return filepath.Join(root, "rescued") }
