package worktree

import (
	"slices"

	"devtask/internal/scan"
)

// CopiedCaches lists the caches that are copies from the user's checkout.
func (t *Tree) CopiedCaches() []string {
	return slices.DeleteFunc(slices.Clone(t.Copied), func(path string) bool { return !t.IsCache(path) })
}

// PresentCaches lists the caches that the tree has now.
func (t *Tree) PresentCaches() ([]string, error) {
	changes, err := scan.Compare(t.Dir, t.manifest, t.SubmodulePaths())
	if err != nil {
		return nil, err
	}
	added, err := t.expandToKept(changes.Added, nil)
	return slices.DeleteFunc(scan.Paths(added), func(path string) bool { return !t.IsCache(path) }), err
}

// expandToKept looks into those of the added folders that have a declared cache inside,
// or one of a mirror's entries.
func (t *Tree) expandToKept(added []scan.Entry, entries []string) ([]scan.Entry, error) {
	isEntry, leadsToEntry := scan.SetOf(entries), scan.Parents(entries)
	return scan.Expand(t.Dir, added, func(e scan.Entry) bool {
		return !isEntry[e.Path] && !t.IsCache(e.Path) && (leadsToEntry[e.Path] || t.LeadsToCache(e.Path))
	})
}
