package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// Merge merges two commits without touching any file, and with no merge driver:
// a driver may drop one side and call that a success. With conflicts, the tree
// is of no use. A file that is marked as not mergeable stays so.
func (r Repo) Merge(ctx context.Context, ours, theirs Commit) (tree Tree, conflicts []string, err error) {
	return r.merge(ctx, ours, theirs, false)
}

func (r Repo) merge(ctx context.Context, ours, theirs Commit, union bool) (Tree, []string, error) {
	rules, err := r.builtInMergeRules(ctx, ours, theirs, union)
	if err != nil {
		return "", nil, err
	}
	plain, remove, err := r.withoutMergeDrivers(rules...)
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
// history. Git 2.39 has no option for that. It honours git's own merge=union, so
// it cannot tell whether one side has the other.
func (r Repo) MergeFrom(ctx context.Context, base Commit, ours, theirs Tree) (Tree, []string, error) {
	var sides [2]Commit
	for i, tree := range []Tree{ours, theirs} {
		var err error
		side := NewCommit{Tree: tree, Parents: []Commit{base}, Message: "side"}
		sides[i], err = r.AsDevtask().CommitTree(ctx, side)
		if err != nil {
			return "", nil, err
		}
	}
	return r.merge(ctx, sides[0], sides[1], true)
}

// builtInMergeRules are the lines of attributes that repeat the user's choice of
// git's binary merge, and of its union if that is wanted.
func (r Repo) builtInMergeRules(ctx context.Context, ours, theirs Commit, union bool) ([]string, error) {
	changes, err := r.Diff(ctx, ours.Tree(), theirs.Tree())
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	out, err := r.feed(ctx, ChangedPaths(changes), "check-attr", "-z", "--stdin", "merge")
	if err != nil {
		return nil, err
	}
	var rules, unions []string
	for fields := splitNul(out); len(fields) >= 3; fields = fields[3:] {
		switch fields[2] {
		case "unset", "binary":
			rules = append(rules, patternOf(fields[0])+" -merge")
		case "union":
			unions = append(unions, patternOf(fields[0])+" merge=union")
		}
	}
	if !union || len(unions) == 0 {
		return rules, nil
	}
	// A driver of the user's can take the name of a built-in one.
	_, err = r.line(ctx, "config", "--get-regexp", `^merge\.union\.`)
	if saidNo(err) {
		return append(rules, unions...), nil
	}
	return rules, err
}

// patternOf is the pattern that matches one path in a file of attributes.
func patternOf(path string) string {
	return `"/` + strings.NewReplacer(
		`\`, `\\\\`, `*`, `\\*`, `?`, `\\?`, `[`, `\\[`, `"`, `\"`, "\n", `\n`,
	).Replace(path) + `"`
}

func mergeTree(args ...string) []string {
	return slices.Concat([]string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"}, args)
}

// withoutMergeDrivers is the repository with git's own three-way merge for every
// file. Only info/attributes outranks all other attributes, and no option names
// another such file. So git gets a common dir of links to the real one, in which
// that file is ours. Rules are further lines for it.
func (r Repo) withoutMergeDrivers(rules ...string) (plain Repo, remove func(), err error) {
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
	attributes := "* merge\n" + strings.Join(rules, "\n") + "\n"
	err = errors.Join(err, os.WriteFile(filepath.Join(info, "attributes"), []byte(attributes), 0o600))
	if err != nil {
		remove()
		return r, nil, err
	}
	plain = r.withEnv("GIT_COMMON_DIR="+common).With("merge.renormalize=false", "merge.directoryRenames=false")
	return plain, remove, nil
}
