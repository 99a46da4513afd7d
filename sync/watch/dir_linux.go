package watch

import (
	"strings"

	"devtask/internal/scan"
)

// dir is a watched directory. The journal keeps nothing for a file.
type dir struct {
	root     *root
	parent   *dir
	name     string
	children map[string]*dir
	// own is its digest without the subdirectories, of which it has subdirs on disk. They hold while isCurrent.
	own     scan.Sum
	subdirs int32
	watch   int32
	// sum covers all below it, and linkedDirs counts the directories there that have a hard-linked file. They hold
	// while hasTotal.
	sum        scan.Sum
	linkedDirs int32

	isCurrent, hasTotal, hasLinks, isQueued, isDropped bool
}

// find returns nil for a path that is not watched.
func (d *dir) find(rel string) *dir {
	for name := range strings.SplitSeq(rel, "/") {
		if name != "." {
			d = d.children[name]
		}
		if d == nil || d.isDropped {
			return nil
		}
	}
	return d
}

func (d *dir) path() string {
	if d.parent == nil {
		return "."
	}
	return scan.Join(d.parent.path(), d.name)
}

// walk visits a directory before those in it.
func (d *dir) walk(visit func(*dir)) {
	visit(d)
	for _, child := range d.children {
		child.walk(visit)
	}
}

// total brings sum and linkedDirs up to date.
func (d *dir) total() {
	if d.hasTotal {
		return
	}
	d.sum, d.linkedDirs, d.hasTotal = d.own, 0, true
	if d.hasLinks {
		d.linkedDirs = 1
	}
	isKnown := d.isCurrent && int(d.subdirs) == len(d.children)
	for name, child := range d.children {
		child.total()
		isKnown = isKnown && child.sum != scan.UnknownSum
		d.sum, d.linkedDirs = d.sum.With(name, child.sum), d.linkedDirs+child.linkedDirs
	}
	if !isKnown {
		d.sum = scan.UnknownSum
	}
}

// forgetTotal can stop at a directory without a total, since those above it have none either.
func (d *dir) forgetTotal() {
	for ; d != nil && d.hasTotal; d = d.parent {
		d.hasTotal = false
	}
}
