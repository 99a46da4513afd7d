package git

import (
	"context"
	"strings"
)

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

// TreeWith stores a tree with some entries replaced. It overwrites the index.
func (r Repo) TreeWith(ctx context.Context, tree Tree, entries []IndexEntry) (Tree, error) {
	if len(entries) == 0 {
		return tree, nil
	}
	if err := r.ReadTree(ctx, tree); err != nil {
		return "", err
	}
	if err := r.SetEntries(ctx, entries); err != nil {
		return "", err
	}
	return r.WriteTree(ctx)
}
