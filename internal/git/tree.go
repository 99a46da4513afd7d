package git

import (
	"context"
	"strings"
)

// ModeSymlink is that of a symbolic link.
const ModeSymlink Mode = "120000"

// ListTree lists the files, links and submodules of a tree, at any depth.
func (r Repo) ListTree(ctx context.Context, tree Tree) ([]IndexEntry, error) {
	out, err := r.line(ctx, "ls-tree", "-r", "-z", "--full-tree", string(tree))
	var entries []IndexEntry
	for _, record := range splitNul(out) {
		meta, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(meta); len(fields) == 3 {
			entries = append(entries, IndexEntry{Path: path, Mode: Mode(fields[0]), Object: fields[2]})
		}
	}
	return entries, err
}
