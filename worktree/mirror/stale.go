package mirror

import (
	"path"
	"path/filepath"
	"slices"

	"devtask/internal/ecosystem"
	"devtask/internal/scan"
)

// overtaken lists the entries that must become the user's although they look unchanged
// in the checkout, or absent from it.
func (m *Mirror) overtaken(look Look) scan.Set {
	// A ledger vouches for other files, so the user's must not meet those that runs built.
	if hasNewLedger(look.top, m.source) {
		return scan.SetOf(m.entries)
	}
	entries, applied := scan.SetOf(m.entries), scan.Set{}
	for _, output := range look.Applied {
		for ; output != "."; output = path.Dir(output) {
			if entries[output] {
				applied[output] = true
			}
		}
	}
	return applied
}

func hasNewLedger(now, was *scan.Node) bool {
	for i := range now.Children {
		child := &now.Children[i]
		if child.IsDir() && hasNewLedger(child, was.Child(child.Name)) ||
			ecosystem.IsLedger(child.Name) && !same(child, was.Child(child.Name)) {
			return true
		}
	}
	return false
}

// gone lists the entries of the tree that the checkout no longer has.
func (m *Mirror) gone(source *scan.Node, overtaken scan.Set) (entries []string) {
	for _, was := range m.source.Children {
		if source.Child(was.Name) == nil {
			entries = append(entries, was.Name)
		}
	}
	names := make([]string, len(source.Children))
	for i := range source.Children {
		names[i] = source.Children[i].Name
	}
	holders := scan.Parents(names)
	for entry := range overtaken {
		if source.Child(entry) == nil && !holders[entry] && !IsBuildFolder(filepath.Join(m.tree, entry)) {
			entries = append(entries, entry)
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// onlyHasOutputsOf reports whether an entry of the checkout is a folder that an apply made
// for a few files of a build folder. That is no reason to give up the build.
func (m *Mirror) onlyHasOutputsOf(entry *scan.Node, overtaken scan.Set) bool {
	return entry.IsDir() && !isBuild(entry) && overtaken[entry.Name] && IsBuildFolder(filepath.Join(m.tree, entry.Name))
}
