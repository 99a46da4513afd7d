package scan

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Outline returns the manifest of some paths of root. The children of its top node are named by those whole
// paths. It changes nothing, and continues past what it cannot read.
//
// Enter is called concurrently with each directory and its children. It may change or drop these, and returns
// whether to descend into them.
func Outline(root string, paths []string, enter func(path string, dir *Node) bool) (*Node, error) {
	return OutlineExcept(root, paths, Prior{}, enter)
}

// Prior is what is known of a root before a scan.
type Prior struct {
	// Children has those of the directories that are neither read nor entered, by their paths.
	Children map[string][]Node
	// Names is a manifest of the root, or nil. It lacks no name of a directory that still has the identity given
	// there, unless it has a nameless node in their place.
	Names *Node
}

// OutlineExcept is Outline that does not read what is known.
func OutlineExcept(root string, paths []string, prior Prior, enter func(path string, dir *Node) bool) (*Node, error) {
	w := newWalker(context.Background(), root)
	var visit func(rel string, node, was *Node)
	visit = func(rel string, node, was *Node) {
		if node.Children = prior.Children[rel]; node.Children != nil {
			return
		}
		if was != nil && was.Stat == node.Stat && was.Child("") == nil {
			node.Children = w.list(rel, was.Children, true)
		} else {
			node.Children = w.list(rel, nil, false)
		}
		if !enter(rel, node) {
			return
		}
		for i := range node.Children {
			if child := &node.Children[i]; child.IsDir() {
				w.fork(func() { visit(Join(rel, child.Name), child, was.ChildNear(i, child.Name)) })
			}
		}
	}
	top := &Node{Children: make([]Node, 0, len(paths))}
	for _, path := range paths {
		if stat := Lstat(filepath.Join(root, path)); stat.Mode != 0 {
			top.Children = append(top.Children, Node{Name: path, Stat: stat})
		}
	}
	slices.SortFunc(top.Children, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	for i := range top.Children {
		if child := &top.Children[i]; child.IsDir() {
			w.fork(func() { visit(child.Name, child, prior.Names.Find(child.Name)) })
		}
	}
	return top, w.wait()
}

// Counterparts returns the manifest of what root has at the paths of another manifest. It lists no directory,
// changes nothing, and leaves out what it cannot read.
func Counterparts(root string, of *Node) *Node {
	w := newWalker(context.Background(), root)
	var visit func(rel string, node, like *Node)
	visit = func(rel string, node, like *Node) {
		node.Children = w.list(rel, like.Children, true)
		for i := range node.Children {
			child := &node.Children[i]
			if theirs := like.ChildNear(i, child.Name); child.IsDir() && len(theirs.Children) > 0 {
				w.fork(func() { visit(Join(rel, child.Name), child, theirs) })
			}
		}
	}
	top := &Node{Stat: Lstat(root)}
	visit(".", top, of)
	_ = w.wait()
	return top
}

// Take makes the manifest of root, leaving out its .git.
func Take(ctx context.Context, root string) (*Node, error) { return Retake(ctx, root, nil, nil, nil) }

// Retake updates a manifest, reading only the stale directories and new ones, and
// leaving out the omitted paths.
func Retake(ctx context.Context, root string, old *Node, stale, omit Set) (*Node, error) {
	return retake(newWalker(ctx, root), old, stale, omit, func(string) bool { return false })
}

// RetakeOutside is Retake that omits nothing, and gives no children to an opaque directory.
func RetakeOutside(ctx context.Context, root string, old *Node, stale Set, isOpaque func(string) bool) (*Node, error) {
	return retake(newWalker(ctx, root), old, stale, nil, isOpaque)
}

func retake(w *walker, old *Node, stale, omit Set, isOpaque func(string) bool) (*Node, error) {
	var visit func(rel string, node, old *Node)
	visit = func(rel string, node, old *Node) {
		if isOpaque(rel) {
			return
		}
		if old != nil && rel != "." && !stale[rel] && old.Stat == node.Stat {
			node.Children = old.Children
			return
		}
		listed := w.list(rel, nil, false)
		node.Children = slices.DeleteFunc(listed, func(c Node) bool { return len(omit) > 0 && omit[Join(rel, c.Name)] })
		if len(node.Children) < len(listed) {
			node.CTime = 0 // its list of names is incomplete, so Compare must read it
		}
		for i := range node.Children {
			if child := &node.Children[i]; child.IsDir() {
				w.fork(func() { visit(Join(rel, child.Name), child, old.Child(child.Name)) })
			}
		}
	}
	top := &Node{Stat: Lstat(w.root)}
	visit(".", top, old)
	return top, w.wait()
}
