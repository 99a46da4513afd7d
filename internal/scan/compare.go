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

// Comparison says how to compare a directory with its manifest. The zero value reads all of it, and on its way
// makes directories accessible to their owner.
type Comparison struct {
	// Opaque directories are not looked into.
	Opaque Set
	// ReadOnly is for a directory that is in use, or not ours: no permissions are changed.
	ReadOnly bool
	// Wanted, if set, keeps the scan to one processor until it is closed.
	Wanted <-chan struct{}
	// Journal spares the reading of the directories that it knows to be as the manifest has them.
	Journal Journal
}

// Compare is the zero Comparison, apart from the opaque directories.
func Compare(root string, manifest *Node, opaque Set) (Changes, error) {
	return Comparison{Opaque: opaque}.Of(context.Background(), root, manifest)
}

// Of finds the changes in root.
func (how Comparison) Of(ctx context.Context, root string, manifest *Node) (Changes, error) {
	c := comparison{walker: newWalker(ctx, root), opaque: how.Opaque, journal: how.Journal}
	c.readOnly, c.wanted = how.ReadOnly, how.Wanted
	isWatched := c.journal != nil && len(c.journal.Sums(root, ".", WithoutHardLinks)) > 0
	if isWatched {
		c.sums = map[*Node]Sum{}
		manifest.sumsBelow(c.sums)
	}
	if top := Lstat(root); top.IsDir() {
		c.visit(".", top, manifest, isWatched)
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
	opaque  Set
	journal Journal
	// sums are those of the manifest's directories.
	sums  map[*Node]Sum
	found Changes
}

func (c *comparison) note(list *[]Entry, entry Entry) {
	c.locked(func() { *list = append(*list, entry) })
}

func (c *comparison) visit(rel string, now Stat, was *Node, isWatched bool) {
	// A directory whose Stat is unchanged has the same names in it.
	same := now == was.Stat
	if !same {
		c.note(&c.found.Touched, Entry{rel, now, was.Stat})
		c.makeAccessible(rel, now)
	}
	if c.opaque[rel] {
		return
	}
	var sums Sums
	if isWatched && hasSubdirs(was) {
		sums = c.journal.Sums(c.root, rel, WithoutHardLinks)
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
			sum, isListed := sums[old.Name]
			if sum == UnknownSum || sum != c.sums[old] {
				c.fork(func() { c.visit(Join(rel, old.Name), entry.Stat, old, isListed) })
			}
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

// TotalSize adds up the sizes that entries have now.
func TotalSize(entries []Entry) (size int64) {
	for _, entry := range entries {
		size += entry.Now.Size
	}
	return size
}
