package watch

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/scan"
	"devtask/sync"
)

// Files has the identities of the files that a snapshot would have read at one moment.
type Files struct {
	checkouts []checkout
	included  stats
	journal   scan.Journal
}

// checkout is the user's, or a submodule in it.
type checkout struct {
	sync.Status
	root string
	// skipped are the files of its manifest that do not count, such as ignored ones.
	skipped scan.Set
}

// counts also asks about the name, since a swap file may have come and gone while git looked.
func (c checkout) counts(rel string, file scan.Stat) bool {
	return file.Storable() && !c.skipped[rel] && !isEditorTempFile(filepath.Join(c.root, rel))
}

// Unlike lists the full paths of the files that only one side has, or that differ in identity.
func (f Files) Unlike(other Files) []string {
	unlike, roots := scan.Set{}, scan.Set{}
	for _, side := range []Files{f, other} {
		for path := range side.included {
			if f.included[path] != other.included[path] {
				unlike[path] = true
			}
		}
		for _, c := range side.checkouts {
			roots[c.root] = true
		}
	}
	for root := range roots {
		ours, theirs := f.checkoutAt(root), other.checkoutAt(root)
		for _, rel := range ours.Files.FilesUnlike(theirs.Files) {
			if ours.has(rel) || theirs.has(rel) {
				unlike[filepath.Join(root, rel)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(unlike))
}

func (c checkout) has(rel string) bool {
	file := c.Files.Find(rel)
	return file != nil && c.counts(rel, file.Stat)
}

func (f Files) checkoutAt(root string) checkout {
	if i := slices.IndexFunc(f.checkouts, func(c checkout) bool { return c.root == root }); i >= 0 {
		return f.checkouts[i]
	}
	return checkout{Status: sync.Status{Files: &scan.Node{}}}
}

// Changed lists the full paths of those that have been written or deleted since. It does not look for new files.
func (f Files) Changed(ctx context.Context) (paths []string) {
	for path, stat := range f.included {
		if scan.Lstat(path) != stat {
			paths = append(paths, path)
		}
	}
	for _, c := range f.checkouts {
		how := scan.Comparison{Opaque: c.Opaque, ReadOnly: true, Journal: f.journal}
		changes, _ := how.Of(ctx, c.root, c.Files) // what can no longer be read counts as deleted
		for _, file := range slices.Concat(changes.Modified, changes.Deleted) {
			if c.counts(file.Path, file.Was) {
				paths = append(paths, filepath.Join(c.root, file.Path))
			}
		}
	}
	return paths
}

// PathStatus is what git makes of a path. IsIgnored is also set in a nested repository that is no submodule.
type PathStatus struct{ IsTracked, IsIgnored, InSubmodule bool }

// Statuses returns a function that looks up full paths.
func (f Files) Statuses() func(path string) PathStatus {
	untracked, ignored := scan.Set{}, scan.Set{}
	for _, c := range f.checkouts {
		for _, d := range c.Dirty {
			if path := filepath.Join(c.root, d.Path); d.Ignored {
				ignored[path] = true
			} else if d.Untracked {
				untracked[path] = true
			}
		}
	}
	return func(path string) (s PathStatus) {
		// A submodule comes after the checkout that it is in.
		for i, c := range f.checkouts {
			if rel, isInside := strings.CutPrefix(path, c.root+"/"); isInside {
				s = PathStatus{IsIgnored: ignored.Covers(path) || c.Opaque.Covers(rel), InSubmodule: i > 0}
			}
		}
		s.IsTracked = !s.IsIgnored && !untracked[path]
		return s
	}
}
