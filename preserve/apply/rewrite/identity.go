package rewrite

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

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
func Identify(root, rel string) (Identity, error) {
	if _, linked := disk.SymlinkOnWay(root, filepath.Dir(rel)); linked {
		return Identity{}, nil
	}
	return identify(filepath.Join(root, rel))
}

func identify(path string) (Identity, error) {
	var id Identity
	info, err := os.Lstat(path)
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		id.Mode = info.Mode().Perm()
		id.Content, err = disk.Digest(path)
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
	id, err := identify(path)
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
		return member == rel || twins(n.root, member, rel)
	})
}

// Vacate reports whether nothing but empty folders is at rel once the members are gone.
func (n Names) Vacate(rel string) bool {
	if _, linked := disk.SymlinkOnWay(n.root, filepath.Dir(rel)); linked {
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

// twins reports whether two spellings name one file.
func twins(root, a, b string) bool {
	return fold(a) == fold(b) && sameFile(filepath.Join(root, a), filepath.Join(root, b))
}

func sameFile(a, b string) bool {
	first, firstErr := os.Lstat(a)
	second, secondErr := os.Lstat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
