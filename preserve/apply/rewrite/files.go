package rewrite

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/text/unicode/norm"

	"devtask/internal/disk"
)

// Identity is what a path holds. The zero Identity is nothing.
type Identity struct {
	Mode fs.FileMode
	// Content is a file's digest, or a symlink's target.
	Content string
}

// Exists reports whether anything is there.
func (id Identity) Exists() bool { return id != Identity{} }

// IsFile reports whether it is a plain file.
func (id Identity) IsFile() bool { return id.Exists() && id.Mode.IsRegular() }

// Identify says what is at a path below root. Nothing is behind a symlink.
func Identify(root, rel string) (Identity, error) { return Inspect(root, rel, nil) }

// Inspect is Identify that spares its caller a second reading of a small file: see gets the bytes, and must not
// keep them.
func Inspect(root, rel string, see func(data []byte)) (Identity, error) {
	if disk.IsBehindSymlink(root, rel) {
		return Identity{}, nil
	}
	return identify(filepath.Join(root, rel), see)
}

func identify(path string, see func(data []byte)) (Identity, error) {
	var id Identity
	info, err := os.Lstat(path)
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		id.Mode = info.Mode().Perm()
		id.Content, err = digest(path, info, see)
	case info.Mode().Type() == fs.ModeSymlink:
		id.Mode = fs.ModeSymlink
		id.Content, err = os.Readlink(path)
	default:
		id.Mode = info.Mode().Type()
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return Identity{}, nil
	}
	return id, err
}

func holds(path string, want Identity) bool {
	id, err := identify(path, nil)
	return err == nil && id == want
}

// Names is a set of paths below a root. On a disk that ignores case it also knows
// them by their other spellings.
type Names struct {
	root     string
	byFolded map[string][]string
}

// NamesOf makes a set.
func NamesOf(root string, paths []string) Names {
	names := Names{root: root, byFolded: map[string][]string{}}
	for _, path := range paths {
		names.byFolded[fold(path)] = append(names.byFolded[fold(path)], path)
	}
	return names
}

// Has reports whether rel names a member.
func (n Names) Has(rel string) bool {
	return slices.ContainsFunc(n.byFolded[fold(rel)], func(member string) bool {
		return member == rel || isSamePath(n.root, member, rel)
	})
}

// LeaveEmpty reports whether deleting the members leaves nothing but empty directories at rel.
func (n Names) LeaveEmpty(rel string) bool {
	if disk.IsBehindSymlink(n.root, rel) {
		return true
	}
	vacant := true
	_ = filepath.WalkDir(filepath.Join(n.root, rel), func(file string, entry fs.DirEntry, err error) error {
		below, _ := filepath.Rel(n.root, file)
		if err == nil && !entry.IsDir() && !n.Has(below) {
			vacant = false
			return fs.SkipAll
		}
		return nil
	})
	return vacant
}

func fold(path string) string { return strings.ToLower(norm.NFC.String(path)) }

// isSamePath reports whether two spellings name the same file.
func isSamePath(root, a, b string) bool {
	return fold(a) == fold(b) && sameFile(filepath.Join(root, a), filepath.Join(root, b))
}

func sameFile(a, b string) bool {
	first, firstErr := os.Lstat(a)
	second, secondErr := os.Lstat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// sameMount reports whether a rename can go from one directory to the other.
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
	err := disk.Rename(from, to)
	if errors.Is(err, fs.ErrNotExist) { // the directory is nearly always there
		if err = os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return err
		}
		err = disk.Rename(from, to)
	}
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

// removeFlat deletes a directory of slots, which holds no directories.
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
