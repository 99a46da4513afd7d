package scan

import (
	"context"
	"slices"
	"strings"
)

// Entry is a path with its identity now and, if it had one, in the manifest.
type Entry struct {
	Path     string
	Now, Was Stat
}

// Changes is how a directory differs from its manifest. Each list is sorted.
type Changes struct {
	// Modified were files and are not directories now.
	Modified []Entry
	// Deleted are the files, and the empty directories, that are gone.
	Deleted []Entry
	// Added are the topmost new entries: what lies in a new directory is not listed.
	Added []Entry
	// Touched are the directories whose own identity changed.
	Touched []Entry
}

// Compare finds the changes in root, without looking into the opaque directories.
// On its way it makes directories accessible to their owner.
func Compare(root string, manifest *Node, opaque Set) (Changes, error) {
	return compare(newWalker(context.Background(), root), manifest, opaque)
}

// CompareReadOnly is Compare for a directory that is in use: it changes no permissions.
func CompareReadOnly(ctx context.Context, root string, manifest *Node, opaque Set) (Changes, error) {
	w := newWalker(ctx, root)
	w.readOnly = true
	return compare(w, manifest, opaque)
}

// CompareAhead is Compare for a result that is not needed until wanted is closed. Until then it uses only one
// processor.
func CompareAhead(ctx context.Context, root string, manifest *Node, wanted <-chan struct{}) (Changes, error) {
	w := newWalker(ctx, root)
	w.wanted = wanted
	return compare(w, manifest, nil)
}

func compare(w *walker, manifest *Node, opaque Set) (Changes, error) {
	c := comparison{walker: w, opaque: opaque}
	if top := Lstat(w.root); top.IsDir() {
		c.visit(".", top, manifest)
	} else {
		c.deleted(".", manifest)
	}
	err := c.wait()
	for _, list := range [][]Entry{c.found.Modified, c.found.Deleted, c.found.Added, c.found.Touched} {
		sortEntries(list)
	}
	return c.found, err
}

func sortEntries(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
}

type comparison struct {
	*walker
	opaque Set
	found  Changes
}

func (c *comparison) note(list *[]Entry, entry Entry) {
	c.locked(func() { *list = append(*list, entry) })
}

func (c *comparison) visit(rel string, now Stat, was *Node) {
	// A directory whose Stat is unchanged has the same names in it.
	same := now == was.Stat
	if !same {
		c.note(&c.found.Touched, Entry{rel, now, was.Stat})
		c.makeAccessible(rel, now)
	}
	if c.opaque[rel] {
		return
	}
	before := was.Children
	for _, entry := range c.list(rel, before, same) {
		for len(before) > 0 && before[0].Name < entry.Name {
			c.deleted(Join(rel, before[0].Name), &before[0])
			before = before[1:]
		}
		if len(before) == 0 || before[0].Name != entry.Name {
			c.note(&c.found.Added, Entry{Path: Join(rel, entry.Name), Now: entry.Stat})
			continue
		}
		old := &before[0]
		before = before[1:]
		switch {
		case entry.IsDir() && old.IsDir():
			c.fork(func() { c.visit(Join(rel, old.Name), entry.Stat, old) })
		case entry.IsDir() || old.IsDir():
			c.deleted(Join(rel, old.Name), old)
			c.note(&c.found.Added, Entry{Path: Join(rel, old.Name), Now: entry.Stat})
		case entry.Stat != old.Stat:
			c.note(&c.found.Modified, Entry{Join(rel, old.Name), entry.Stat, old.Stat})
		}
	}
	for i := range before {
		c.deleted(Join(rel, before[i].Name), &before[i])
	}
}

func (c *comparison) deleted(rel string, was *Node) {
	if len(was.Children) == 0 && rel != "." {
		c.note(&c.found.Deleted, Entry{Path: rel, Was: was.Stat})
	}
	for i := range was.Children {
		c.deleted(Join(rel, was.Children[i].Name), &was.Children[i])
	}
}

// Expand replaces each directory for which enter is true by what lies in it, at
// any depth. Other directories, and empty ones, are returned as they are.
// On its way it makes directories accessible to their owner.
func Expand(root string, entries []Entry, enter func(Entry) bool) ([]Entry, error) {
	return expand(newWalker(context.Background(), root), entries, enter)
}

// List is Expand for a directory that is not ours: it changes nothing.
func List(ctx context.Context, root string, entries []Entry, enter func(Entry) bool) ([]Entry, error) {
	w := newWalker(ctx, root)
	w.readOnly = true
	return expand(w, entries, enter)
}

func expand(w *walker, entries []Entry, enter func(Entry) bool) ([]Entry, error) {
	var found []Entry
	var visit func(Entry)
	visit = func(entry Entry) {
		if !entry.Now.IsDir() || !enter(entry) {
			w.locked(func() { found = append(found, entry) })
			return
		}
		w.fork(func() {
			w.makeAccessible(entry.Path, entry.Now)
			children := w.list(entry.Path, nil, false)
			if len(children) == 0 {
				w.locked(func() { found = append(found, entry) })
			}
			for _, child := range children {
				visit(Entry{Path: Join(entry.Path, child.Name), Now: child.Stat})
			}
		})
	}
	for _, entry := range entries {
		visit(entry)
	}
	err := w.wait()
	sortEntries(found)
	return found, err
}

// Paths lists the entries' paths.
func Paths(entries []Entry) []string {
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	return paths
}
