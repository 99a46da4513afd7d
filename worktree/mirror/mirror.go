package mirror

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// A mirror keeps these in the state folder of its tree.
const (
	sourceName  = "mirror-source"
	copiesName  = "mirror-copies"
	entriesName = "mirror-entries"
)

// Mirror is the ignored part of a worktree.
type Mirror struct {
	tree, state string
	// source is the checkout's entries as they were when last brought in, and copies is
	// what was made of them.
	source, copies *scan.Node
	// entries are the tree's topmost ignored paths: those brought in, and those built.
	entries []string
	// before is what copies was, if Sync has brought something in that is not dated yet.
	before *scan.Node
	// unsaved is set when source or copies has changed.
	unsaved bool
	// listed is what the file of entries holds.
	listed []byte
}

// New is the mirror of a tree that has nothing ignored yet.
func New(tree, state string) *Mirror {
	return &Mirror{tree: tree, state: state, source: &scan.Node{}, copies: &scan.Node{}, unsaved: true}
}

// Open reads what a mirror has kept in a state folder.
func Open(tree, state string) (*Mirror, error) {
	m := &Mirror{tree: tree, state: state}
	var group errgroup.Group
	group.Go(func() (err error) {
		m.source, err = scan.Load(filepath.Join(state, sourceName))
		return err
	})
	group.Go(func() (err error) {
		m.copies, err = scan.Load(filepath.Join(state, copiesName))
		return err
	})
	var err error
	m.listed, err = os.ReadFile(filepath.Join(state, entriesName))
	if err == nil {
		m.entries = strings.FieldsFunc(string(m.listed), func(r rune) bool { return r == 0 })
	}
	return m, errors.Join(err, group.Wait())
}

// Save keeps the mirror for Open.
func (m *Mirror) Save() error {
	var group errgroup.Group
	if m.unsaved {
		group.Go(func() error { return m.source.Save(filepath.Join(m.state, sourceName)) })
		group.Go(func() error { return m.copies.Save(filepath.Join(m.state, copiesName)) })
	}
	m.unsaved = false
	var err error
	if list := []byte(strings.Join(m.entries, "\x00") + "\x00"); !bytes.Equal(list, m.listed) {
		m.listed = list
		err = disk.Write(filepath.Join(m.state, entriesName), list)
	}
	return errors.Join(err, group.Wait())
}

// Entries lists the tree's topmost ignored paths, sorted. A task may have deleted some.
func (m *Mirror) Entries() []string { return m.entries }

// Add notes ignored paths that are new in the tree.
func (m *Mirror) Add(paths []string) {
	all := slices.Concat(m.entries, paths)
	set := scan.SetOf(all)
	all = slices.DeleteFunc(all, func(path string) bool { return set.Covers(filepath.Dir(path)) })
	slices.Sort(all)
	m.entries = slices.Compact(all)
}

// Forget makes the mirror know nothing of some entries, so that they are brought in anew.
func (m *Mirror) Forget(paths []string) {
	gone := scan.SetOf(paths)
	m.entries = slices.DeleteFunc(m.entries, func(path string) bool { return gone[path] })
	for _, top := range []*scan.Node{m.source, m.copies} {
		before := len(top.Children)
		top.Children = slices.DeleteFunc(top.Children, func(n scan.Node) bool { return gone.Covers(n.Name) })
		m.unsaved = m.unsaved || len(top.Children) < before
	}
}

// CameFromCheckout reports whether an entry was brought in, and not built.
func (m *Mirror) CameFromCheckout(entry string) bool { return m.source.Child(entry) != nil }
