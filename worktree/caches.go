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
	added, err := t.expandToCaches(changes.Added)
	return slices.DeleteFunc(scan.Paths(added), func(path string) bool { return !t.IsCache(path) }), err
}

// expandToCaches looks into those of the added folders that have a cache declared inside.
func (t *Tree) expandToCaches(added []scan.Entry) ([]scan.Entry, error) {
	return scan.Expand(t.Dir, added, func(e scan.Entry) bool { return !t.IsCache(e.Path) && t.LeadsToCache(e.Path) })
}
