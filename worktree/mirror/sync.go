package mirror

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
	"devtask/internal/scan"
)

// Source is the checkout that is mirrored.
type Source struct {
	Root string
	// Alias is another spelling of Root, by way of a link, if the user has one.
	Alias string
	// Entries are its topmost ignored paths.
	Entries []string
	// Excludes says what stays out. It may be nil.
	Excludes func(path string) bool
	// Limit is the most that is copied of one entry.
	Limit    int64
	Progress io.Writer
	// Notes is the folder of NoteApplied.
	Notes string
}

// Look is a source's entries at one moment.
type Look struct {
	Source
	// Applied are the outputs that have gone into the checkout since the last Sync.
	Applied []string

	top *scan.Node
	err error
}

// Look lists the entries. That needs no tree, so it can go on beside the checkout.
func (s Source) Look() Look {
	entries := s.Entries
	if s.Excludes != nil {
		entries = slices.DeleteFunc(slices.Clone(entries), s.Excludes)
	}
	top, err := survey(s.Root, entries, s.Excludes)
	top.Children = slices.DeleteFunc(top.Children, func(n scan.Node) bool { return staysOut(&n) })
	return Look{Source: s, top: top, err: err}
}

// Sync makes each entry that the user has changed the user's again. Tracked is the
// manifest of the tree's other files, and area is where the tree lies. Date must follow.
func (m *Mirror) Sync(
	ctx context.Context, look Look, tracked *scan.Node, area disk.Area,
) (warnings []string, err error) {
	b := newBringer(ctx, area, m.tree, look.Source)
	if look.err != nil && !errors.Is(look.err, fs.ErrNotExist) {
		b.unreadable(look.err)
	}
	overtaken := m.overtaken(look)
	source, changed := m.compare(look, overtaken, tracked, b)
	err = m.drop(m.gone(source, overtaken), tracked, area)
	if err == nil && len(changed) > 0 {
		err = m.bringIn(source, changed, overtaken, b)
	}
	return b.warnings(), err
}

// changedEntry is one to bring in, by its index in the new source.
type changedEntry struct {
	index  int
	copier copier
}

// compare returns the entries that the mirror is to have, and those of them that must be brought in.
func (m *Mirror) compare(
	look Look, overtaken scan.Set, tracked *scan.Node, b *bringer,
) (source *scan.Node, changed []changedEntry) {
	source = &scan.Node{}
	for _, entry := range look.top.Children {
		was := m.source.Child(entry.Name)
		switch {
		case !overtaken[entry.Name] && same(&entry, was) && (isBuild(was) || entry.MTime == was.MTime):
			source.Children = append(source.Children, *was)
		case hasPlace(tracked, entry.Name):
			c, admitted := b.admit(entry.Name, &entry, was)
			if admitted {
				changed = append(changed, changedEntry{index: len(source.Children), copier: c})
				source.Children = append(source.Children, entry)
			}
		}
	}
	return source, changed
}

// bringIn copies the changed entries, and makes source the mirror's.
func (m *Mirror) bringIn(source *scan.Node, changed []changedEntry, overtaken scan.Set, b *bringer) error {
	copies := &scan.Node{Children: make([]scan.Node, len(source.Children))}
	for i, entry := range source.Children {
		if kept := m.copies.Child(entry.Name); kept != nil {
			copies.Children[i] = *kept
		}
	}
	var names []string
	for _, change := range changed {
		entry, made := &source.Children[change.index], &copies.Children[change.index]
		names = append(names, entry.Name)
		if m.onlyHasOutputsOf(entry, overtaken) {
			*made = scan.Node{Name: entry.Name, Stat: scan.Stat{Mode: entry.Mode, Size: buildFolder}}
			continue
		}
		outwait(entry.LastChange())
		v := versions{now: entry, was: m.source.Child(entry.Name), copy: m.copies.Child(entry.Name)}
		b.bringEntry(v, made, change.copier)
	}
	err := b.wait()
	m.before = m.copies
	m.source, m.copies = source, copies
	m.unsaved = true
	m.Add(names)
	return err
}

// hasPlace is false if a tracked file is at a path, or on the way to it.
func hasPlace(tracked *scan.Node, rel string) bool {
	for dir := filepath.Dir(rel); dir != "."; dir = filepath.Dir(dir) {
		if found := tracked.Find(dir); found != nil {
			return found.IsDir() && tracked.Find(rel) == nil
		}
	}
	return tracked.Find(rel) == nil
}

// drop deletes entries from the tree.
func (m *Mirror) drop(gone []string, tracked *scan.Node, area disk.Area) error {
	for _, entry := range gone {
		if _, linked := disk.SymlinkOnWay(m.tree, filepath.Dir(entry)); !linked && hasPlace(tracked, entry) {
			if err := area.Remove(filepath.Join(m.tree, entry)); err != nil {
				return err
			}
		}
	}
	m.Forget(gone)
	return nil
}

// outwait returns once a file with this change time cannot be written again and keep it.
func outwait(changed int64) {
	tick := 12 * time.Millisecond
	if changed%int64(time.Second) == 0 {
		tick += time.Second
	}
	time.Sleep(min(tick, time.Until(time.Unix(0, changed).Add(tick))))
}

func (s Source) swapFor(tree string) pathswap.Swap {
	return pathswap.New(s.Root, tree).And(s.Alias, tree)
}
