// Package scan finds what changed in a directory without asking git, whose own
// scan can be blinded by index flags, settings and second-long timestamps.
//
// A manifest holds the identity of every file. No write leaves it intact,
// because no process can set a file's change time.
package scan

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Stat is the identity of a file at one moment.
type Stat struct {
	Mode               uint32
	Size, MTime, CTime int64
	Inode              uint64
}

func statOf(s *unix.Stat_t) Stat {
	mode := uint32(s.Mode) //nolint:unconvert // 16 bits on macOS
	return Stat{Mode: mode, Size: s.Size, MTime: s.Mtim.Nano(), CTime: s.Ctim.Nano(), Inode: s.Ino}
}

// Lstat returns the identity of path, or the zero Stat if nothing is there.
func Lstat(path string) Stat {
	var s unix.Stat_t
	if unix.Lstat(path, &s) != nil {
		return Stat{}
	}
	return statOf(&s)
}

// IsHardLinked reports whether the file at path has another name too.
func IsHardLinked(path string) bool {
	var s unix.Stat_t
	return unix.Lstat(path, &s) == nil && isHardLinked(&s)
}

func isHardLinked(s *unix.Stat_t) bool { return s.Mode&unix.S_IFMT == unix.S_IFREG && s.Nlink > 1 }

// IsDir reports whether it is a directory.
func (s Stat) IsDir() bool { return s.Mode&unix.S_IFMT == unix.S_IFDIR }

// IsRegular reports whether it is a plain file.
func (s Stat) IsRegular() bool { return s.Mode&unix.S_IFMT == unix.S_IFREG }

// Storable reports whether git can hold it: a plain file or a symlink.
func (s Stat) Storable() bool { return s.IsRegular() || s.Mode&unix.S_IFMT == unix.S_IFLNK }

// Node is a file or directory in a manifest. Children are sorted by name.
type Node struct {
	Name string
	Stat
	Children []Node
}

// Insert adds a path with an identity that nothing on disk can have.
func (n *Node) Insert(rel string, isDir bool) {
	name, rest, nested := strings.Cut(rel, "/")
	i, found := slices.BinarySearchFunc(n.Children, name, byName)
	if !found {
		child := Node{Name: name, Stat: Stat{Mode: unix.S_IFREG | 0o644, Size: -1}}
		if nested || isDir {
			child.Mode = unix.S_IFDIR | 0o755
		}
		n.Children = slices.Insert(n.Children, i, child)
	}
	if nested {
		n.Children[i].Insert(rest, isDir)
	}
}

func byName(n Node, name string) int { return strings.Compare(n.Name, name) }

// Child is the entry of that name in a directory, or nil. The directory may be nil too.
func (n *Node) Child(name string) *Node {
	if n == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(n.Children, name, byName)
	if !found {
		return nil
	}
	return &n.Children[i]
}

// ChildNear is Child that tries an index first, which is faster when walking two similar directories.
func (n *Node) ChildNear(index int, name string) *Node {
	if n != nil && index < len(n.Children) && n.Children[index].Name == name {
		return &n.Children[index]
	}
	return n.Child(name)
}

// Count is the number of nodes below this one.
func (n *Node) Count() int {
	count := len(n.Children)
	for i := range n.Children {
		count += n.Children[i].Count()
	}
	return count
}

// Find returns the manifest's entry for a path, or nil.
func (n *Node) Find(rel string) *Node {
	for name := range strings.SplitSeq(rel, "/") {
		n = n.Child(name)
	}
	return n
}

// FilesUnlike lists the files that only one of two manifests has, or that differ in identity.
func (n *Node) FilesUnlike(other *Node) []string {
	unlike := Set{}
	n.noteUnlike(".", other, unlike)
	other.noteUnlike(".", n, unlike)
	return slices.Sorted(maps.Keys(unlike))
}

func (n *Node) noteUnlike(dir string, other *Node, unlike Set) {
	if other != nil && n.sharesChildren(other) {
		return
	}
	for i := range n.Children {
		child := &n.Children[i]
		counterpart := other.ChildNear(i, child.Name)
		if child.IsDir() {
			child.noteUnlike(Join(dir, child.Name), counterpart, unlike)
		} else if counterpart == nil || counterpart.Stat != child.Stat {
			unlike[Join(dir, child.Name)] = true
		}
	}
}

// sharesChildren is true for a directory that Retake did not read again.
func (n *Node) sharesChildren(other *Node) bool {
	return len(n.Children) > 0 && len(n.Children) == len(other.Children) && &n.Children[0] == &other.Children[0]
}

// Select lists the paths in a manifest whose entries match.
func (n *Node) Select(matches func(*Node) bool) (paths []string) {
	var dirs []string // a path is only built for a match
	var visit func(dir *Node)
	visit = func(dir *Node) {
		for i := range dir.Children {
			child := &dir.Children[i]
			dirs = append(dirs, child.Name)
			if matches(child) {
				paths = append(paths, strings.Join(dirs, "/"))
			}
			if len(child.Children) > 0 {
				visit(child)
			}
			dirs = dirs[:len(dirs)-1]
		}
	}
	visit(n)
	return paths
}

// Walk calls visit with everything below a node, a directory before what is in it.
func (n *Node) Walk(dir string, visit func(dir string, n *Node)) {
	for i := range n.Children {
		child := &n.Children[i]
		visit(dir, child)
		if len(child.Children) > 0 {
			child.Walk(Join(dir, child.Name), visit)
		}
	}
}
