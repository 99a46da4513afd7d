package mirror

import (
	"path"
	"slices"
	"strings"

	"devtask/internal/scan"
)

// This package's manifests hold only ignored paths, and their parents.

// isParentOnly reports whether a directory is not ignored itself, and is only listed as the parent of ignored
// paths. Such a directory has the zero Stat.
func isParentOnly(n *scan.Node) bool { return n != nil && n.Mode == 0 }

// hasChildren is true of an ignored directory, and of a parent-only one.
func hasChildren(n *scan.Node) bool { return n != nil && (n.IsDir() || n.Mode == 0) }

func isFile(n *scan.Node) bool { return n != nil && n.Storable() }

func statOf(n *scan.Node) scan.Stat {
	if n == nil {
		return scan.Stat{}
	}
	return n.Stat
}

func childrenOf(n *scan.Node) []scan.Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// indexOf is where a name is in a directory, or belongs.
func indexOf(dir []scan.Node, name string) (index int, found bool) {
	return slices.BinarySearchFunc(dir, name, func(n scan.Node, name string) int {
		return strings.Compare(n.Name, name)
	})
}

// editor makes a changed copy of a manifest, and copies only the directories that change.
type editor struct {
	top scan.Node
	// owned are the directories whose lists of children are the editor's own.
	owned scan.Set
}

func edit(original *scan.Node) *editor { return &editor{top: *original, owned: scan.Set{}} }

// directory returns the directory at a path, which it makes if need be.
func (e *editor) directory(rel string) *scan.Node {
	dir := &e.top
	if rel != "." {
		dir = e.node(rel)
	}
	if !hasChildren(dir) {
		dir.Stat = scan.Stat{}
	}
	if !e.owned[rel] {
		e.owned[rel] = true
		dir.Children = slices.Clone(dir.Children)
	}
	return dir
}

// node returns the node at a path, which it adds if need be.
func (e *editor) node(rel string) *scan.Node {
	dir, name := e.directory(path.Dir(rel)), path.Base(rel)
	i, found := indexOf(dir.Children, name)
	if !found {
		dir.Children = slices.Insert(dir.Children, i, scan.Node{Name: name})
	}
	return &dir.Children[i]
}

func (e *editor) remove(rel string) {
	if e.top.Find(rel) != nil {
		dir := e.directory(path.Dir(rel))
		i, _ := indexOf(dir.Children, path.Base(rel))
		dir.Children = slices.Delete(dir.Children, i, i+1)
	}
}

// nest turns an outline, whose top-level names are full paths, into a manifest.
func nest(outline *scan.Node) *scan.Node {
	e := edit(&scan.Node{})
	for _, entry := range outline.Children {
		node := e.node(entry.Name)
		node.Stat, node.Children = entry.Stat, entry.Children
	}
	return &e.top
}

// entriesOf lists the topmost ignored paths of a manifest.
func entriesOf(dir string, n *scan.Node) (entries []string) {
	for i := range n.Children {
		child := &n.Children[i]
		if rel := scan.Join(dir, child.Name); isParentOnly(child) {
			entries = append(entries, entriesOf(rel, child)...)
		} else {
			entries = append(entries, rel)
		}
	}
	return entries
}

// topmost sorts paths, and drops those that are below another.
func topmost(paths []string) []string {
	set := scan.SetOf(paths)
	paths = slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return set.Covers(path.Dir(p)) })
	slices.Sort(paths)
	return slices.Compact(paths)
}

// eachPair visits each name that either of two directories has. A directory may be nil.
func eachPair(a, b *scan.Node, visit func(name string, a, b *scan.Node)) {
	left, right := childrenOf(a), childrenOf(b)
	for len(left)+len(right) > 0 {
		switch {
		case len(right) == 0 || len(left) > 0 && left[0].Name < right[0].Name:
			visit(left[0].Name, &left[0], nil)
			left = left[1:]
		case len(left) == 0 || right[0].Name < left[0].Name:
			visit(right[0].Name, nil, &right[0])
			right = right[1:]
		default:
			visit(left[0].Name, &left[0], &right[0])
			left, right = left[1:], right[1:]
		}
	}
}

// Graft returns a copy of a manifest in which other replaces the directory at a path.
func Graft(manifest *scan.Node, rel string, other *scan.Node) *scan.Node {
	e := edit(manifest)
	e.node(rel).Children = other.Children
	return &e.top
}

// isUntrackedPath is false if a tracked file is at a path, or on the way to it.
func isUntrackedPath(tracked *scan.Node, rel string) bool {
	for name := range strings.SplitSeq(rel, "/") {
		if tracked = tracked.Child(name); tracked == nil || !tracked.IsDir() {
			return tracked == nil
		}
	}
	return false
}
