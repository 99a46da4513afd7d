package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
)

// Merge merges two commits without touching any file, and with no merge driver:
// a driver may drop one side and call that a success. With conflicts, the tree
// is of no use.
func (r Repo) Merge(ctx context.Context, ours, theirs Commit) (tree Tree, conflicts []string, err error) {
	plain, remove, err := r.withoutMergeDrivers()
	if err != nil {
		return "", nil, err
	}
	defer remove()
	out, err := plain.line(ctx, mergeTree(string(ours), string(theirs))...)
	fields := splitNul(out)
	switch {
	case err == nil:
		return Tree(fields[0]), nil, nil
	case saidNo(err) && len(fields) > 1:
		return "", fields[1:], nil
	default:
		return "", nil, err
	}
}

// MergeFrom merges two trees as if both were children of base, whatever their
// history. Git 2.39 has no option for that.
func (r Repo) MergeFrom(ctx context.Context, base Commit, ours, theirs Tree) (Tree, []string, error) {
	var sides [2]Commit
	for i, tree := range []Tree{ours, theirs} {
		var err error
		side := NewCommit{Tree: tree, Parents: []Commit{base}, Message: "side"}
		if sides[i], err = r.AsDevtask().CommitTree(ctx, side); err != nil {
			return "", nil, err
		}
	}
	return r.Merge(ctx, sides[0], sides[1])
}

func mergeTree(args ...string) []string {
	return slices.Concat([]string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"}, args)
}

// withoutMergeDrivers is the repository with git's own three-way merge for every
// file. Only info/attributes outranks all other attributes, and no option names
// another such file. So git gets a common dir of links to the real one, in which
// that file is ours.
func (r Repo) withoutMergeDrivers() (plain Repo, remove func(), err error) {
	home, err := disk.MakeArea(r.Home())
	if err != nil {
		return r, nil, err
	}
	common, remove, err := home.Scratch()
	if err != nil {
		return r, nil, err
	}
	entries, err := os.ReadDir(r.Common)
	for _, entry := range entries {
		if name := entry.Name(); name != "info" && name != filepath.Base(r.Home()) {
			err = errors.Join(err, os.Symlink(filepath.Join(r.Common, name), filepath.Join(common, name)))
		}
	}
	info := filepath.Join(common, "info")
	err = errors.Join(err, os.Mkdir(info, 0o700))
	err = errors.Join(err, os.WriteFile(filepath.Join(info, "attributes"), []byte("* merge\n"), 0o600))
	if err != nil {
		remove()
		return r, nil, err
	}
	plain = r.withEnv("GIT_COMMON_DIR="+common).With("merge.renormalize=false", "merge.directoryRenames=false")
	return plain, remove, nil
}
