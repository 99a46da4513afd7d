package mirror

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/internal/scan"
)

// In a manifest, these sizes mark a folder whose content is not listed.
const (
	// buildFolder has one child at most, the file with its settings.
	buildFolder   = -1
	otherWorktree = -2
)

func isBuild(n *scan.Node) bool { return n != nil && n.IsDir() && n.Size == buildFolder }

// staysOut is true of sockets, devices and other worktrees.
func staysOut(n *scan.Node) bool { return !n.Storable() && (!n.IsDir() || n.Size == otherWorktree) }

// survey lists entries without what their build folders hold. Excludes may be nil.
func survey(root string, entries []string, excludes func(string) bool) (*scan.Node, error) {
	return scan.Outline(root, entries, func(rel string, folder *scan.Node) bool {
		full := root + "/" + rel
		if !prune(full, rel, folder, excludes) {
			return false
		}
		names := make([]string, len(folder.Children))
		for i := range folder.Children {
			names[i] = folder.Children[i].Name
		}
		build, found := ecosystem.BuildFolderAt(full, names)
		if !found {
			return true
		}
		settings := folder.Child(build.Settings)
		folder.Size, folder.Children = buildFolder, nil
		if settings != nil {
			folder.Children = []scan.Node{*settings}
		}
		return false
	})
}

// prune drops what stays out of a folder, and returns false if that is all of it.
func prune(full, rel string, folder *scan.Node, excludes func(string) bool) bool {
	if link := folder.Child(".git"); link != nil && link.IsRegular() {
		const longest = 8 << 10
		if text, _ := disk.ReadRegular(full+"/.git", longest); bytes.Contains(text, []byte("/worktrees/")) {
			folder.Size, folder.Children = otherWorktree, nil
			return false
		}
	}
	folder.Children = slices.DeleteFunc(folder.Children, func(child scan.Node) bool {
		return staysOut(&child) || excludes != nil && excludes(rel+"/"+child.Name)
	})
	return true
}

// same reports whether the user has left an entry as it was. Either may be nil.
func same(a, b *scan.Node) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case !a.IsDir() || !b.IsDir():
		return a.Stat == b.Stat
	case isBuild(a) != isBuild(b) || len(a.Children) != len(b.Children):
		return false
	}
	for i := range a.Children {
		if a.Children[i].Name != b.Children[i].Name || !same(&a.Children[i], &b.Children[i]) {
			return false
		}
	}
	return true
}

// weigh counts the files that differ from an earlier manifest, and their bytes.
func weigh(now, was *scan.Node) (files int, size int64) {
	switch {
	case isBuild(now):
		return 0, 0
	case !now.IsDir() && same(now, was):
		return 0, 0
	case !now.IsDir():
		return 1, now.Size
	}
	for i := range now.Children {
		f, s := weigh(&now.Children[i], was.Child(now.Children[i].Name))
		files, size = files+f, size+s
	}
	return files, size
}

// IsBuildFolder reports whether a tool fills the folder at a path, and keeps it up to date.
func IsBuildFolder(folder string) bool {
	entries, _ := os.ReadDir(folder)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	_, found := ecosystem.BuildFolderAt(filepath.Clean(folder), names)
	return found
}
