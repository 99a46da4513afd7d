package git

import (
	"context"
	"path"
	"slices"
)

// PatchedPaths lists the Path of each of the FilePatches. It counts no lines, which would read every file.
func (r Repo) PatchedPaths(ctx context.Context, from, to Tree) ([]string, error) {
	out, err := r.line(ctx, patchArgs(from, to, "--name-only", "-z")...)
	return splitNul(out), err
}

// ForExport is the repository with a new index, from which ExportPaths can write the files that some changes
// bring to a tree. For few directories it holds only those files and the attributes above them.
func (r Repo) ForExport(ctx context.Context, index string, tree Tree, changes []Change) (Repo, error) {
	const fewDirs = 200 // each is an argument
	r = r.OnIndex(index)
	var entries []IndexEntry
	args := []string{string(tree), "--", ".gitattributes"}
	dirs := map[string]bool{}
	for _, change := range changes {
		if change.New == ModeAbsent {
			continue
		}
		entries = append(entries, IndexEntry{Path: change.Path, Mode: change.New, Object: change.Object})
		for dir := path.Dir(change.Path); dir != "." && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
			args = append(args, ":(literal)"+dir+"/.gitattributes")
		}
	}
	// A submodule is not exported, so only read-tree would refuse one with a path such as .git/x.
	if len(dirs) > fewDirs || slices.ContainsFunc(changes, func(c Change) bool { return c.New == ModeGitlink }) {
		return r, r.ReadTree(ctx, tree)
	}
	attributes, err := r.lsTree(ctx, args...)
	if err != nil {
		return r, err
	}
	for _, entry := range attributes {
		if entry.Mode != ModeTree && entry.Mode != ModeGitlink {
			entries = append(entries, entry)
		}
	}
	return r, r.SetEntries(ctx, entries)
}
