// Package hot copies the user's saves into a mirror while its task runs, and tells those copies from the task's own
// changes afterwards.
//
// Beside the mirror it keeps the last saved version of each file that it has copied. A file that equals that version
// is the user's, and any other is the task's. A version is stored before it is copied, so this also holds for a run
// that was killed in between. Start at [Copier.Copy].
package hot

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// The directory of Dir holds these.
const (
	listName    = "list"
	copiedName  = "copied"
	pendingName = "pending"
)

// Dir is where the saves of a tree are stored. It may hold secrets.
func Dir(c *checkout.Checkout) string { return filepath.Join(c.State, "hot") }

// Save is a path that the user has written or deleted.
type Save struct {
	// Path starts at the top of the checkout.
	Path string
	// IsTracked is set for a file that git tracks. As in a new mirror, its paths are not redirected.
	IsTracked bool
	// InSnapshot is unset for an ignored file, and for one in a submodule.
	InSnapshot bool
}

// list is stored under these field names. A path whose file is missing beside the list was deleted.
type list struct {
	// Copied are in the tree. Pending are being copied, and may or may not be there yet.
	Copied, Pending map[string]Save
}

// Version is a save that has reached the tree.
type Version struct {
	Save
	// Root is the directory that has the file at Path. Stat is its identity there, and zero for a deletion.
	Root string
	Stat scan.Stat
}

// Saves are those that have reached a tree. The zero value has none.
type Saves struct {
	tree       string
	relocation mirror.Relocation
	versions   map[string]Version
	// prefix leads from the tree to the submodule whose paths the methods take.
	prefix string
}

// Load reads the saves of a tree, whose task may still be running.
func Load(c *checkout.Checkout) (Saves, error) {
	if !c.IsMirror || c.State == "" {
		return Saves{}, nil
	}
	var stored list
	if err := disk.ReadGob(filepath.Join(Dir(c), listName), &stored); errors.Is(err, fs.ErrNotExist) {
		return Saves{}, nil
	} else if err != nil {
		return Saves{}, err
	}
	s := newSaves(c)
	for rel, save := range stored.Copied {
		s.versions[rel] = versionIn(filepath.Join(Dir(c), copiedName), save)
	}
	for rel, save := range stored.Pending {
		if pending := versionIn(filepath.Join(Dir(c), pendingName), save); s.matches(pending) {
			s.versions[rel] = pending
		}
	}
	return s, nil
}

func newSaves(c *checkout.Checkout) Saves {
	return Saves{tree: c.Dir, relocation: mirror.FromCheckout(c.Origin, c.Dir), versions: map[string]Version{}}
}

func versionIn(root string, save Save) Version {
	return Version{Save: save, Root: root, Stat: fileAt(root, save.Path)}
}

// fileAt is the identity of a file or link that is reached through no symlink, and otherwise zero.
func fileAt(root, rel string) scan.Stat {
	stat := scan.Lstat(filepath.Join(root, rel))
	if !stat.Storable() || disk.IsBehindSymlink(root, rel) {
		return scan.Stat{}
	}
	return stat
}

// IsDeletion reports whether the user has deleted the file.
func (v Version) IsDeletion() bool { return !v.Stat.Storable() }

func (v Version) file() string { return filepath.Join(v.Root, v.Path) }

// matches reports whether the tree has a version.
func (s Saves) matches(v Version) bool {
	ours := Version{Save: v.Save, Root: s.tree, Stat: fileAt(s.tree, v.Path)}
	return v.equals(ours) || !v.IsDeletion() && !ours.IsDeletion() && s.relocation.Same(v.file(), ours.file())
}

func (v Version) equals(other Version) bool {
	if v.IsDeletion() || other.IsDeletion() {
		return v.IsDeletion() && other.IsDeletion()
	}
	return mirror.Relocation{}.Same(v.file(), other.file())
}

// Below are the same saves, by their paths in a submodule.
func (s Saves) Below(dir string) Saves {
	s.prefix += dir + "/"
	return s
}

// Find returns the last version of a path that was copied.
func (s Saves) Find(rel string) (Version, bool) {
	v, found := s.versions[s.prefix+rel]
	return v, found
}

// HasUsersVersion reports whether the tree has a path as the user last saved it.
func (s Saves) HasUsersVersion(rel string) bool {
	v, found := s.Find(rel)
	return found && s.matches(v)
}

// Paths lists the paths that were copied or deleted, sorted.
func (s Saves) Paths() (paths []string) {
	for _, full := range slices.Sorted(maps.Keys(s.versions)) {
		if rel, isBelow := strings.CutPrefix(full, s.prefix); isBelow {
			paths = append(paths, rel)
		}
	}
	return paths
}
