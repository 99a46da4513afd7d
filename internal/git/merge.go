package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// Merge merges two commits without touching any file, and with no merge driver:
// a driver may drop one side and call that a success. With conflicts, the tree
// is of no use. A file that is marked as not mergeable stays so.
func (r Repo) Merge(ctx context.Context, ours, theirs Commit) (tree Tree, conflicts []string, err error) {
	return r.mergeCleanly(ctx, [2]Commit{ours, theirs}, false)
}

// MergeFrom merges two trees as if both were children of base, whatever their history. It honours
// git's own merge=union, so it cannot tell whether one side contains the other.
func (r Repo) MergeFrom(ctx context.Context, base Commit, ours, theirs Tree) (Tree, []string, error) {
	sides, err := r.commitSides(ctx, base, ours, theirs)
	if err != nil {
		return "", nil, err
	}
	return r.mergeCleanly(ctx, sides, true)
}

// merge returns the merged tree, and a record "MODE OBJECT STAGE\tPATH" for each stage of each conflict.
func (r Repo) merge(ctx context.Context, sides [2]Commit, union bool) (tree Tree, stages []string, err error) {
	rules, err := r.builtInMergeRules(ctx, sides[0], sides[1], union)
	if err != nil {
		return "", nil, err
	}
	plain, remove, err := r.withoutMergeDrivers(rules...)
	if err != nil {
		return "", nil, err
	}
	defer remove()
	out, err := plain.line(ctx, "merge-tree", "--write-tree", "-z", "--no-messages", string(sides[0]), string(sides[1]))
	if fields := splitNul(out); err == nil && len(fields) > 0 || exitedWithOne(err) && len(fields) > 1 {
		return Tree(fields[0]), fields[1:], nil
	}
	return "", nil, err
}

// mergeCleanly is merge that returns either a tree or the paths in conflict.
func (r Repo) mergeCleanly(ctx context.Context, sides [2]Commit, union bool) (Tree, []string, error) {
	tree, stages, err := r.merge(ctx, sides, union)
	if len(stages) == 0 {
		return tree, nil, err
	}
	for i := range stages {
		_, stages[i], _ = strings.Cut(stages[i], "\t")
	}
	return "", slices.Compact(stages), nil
}

// commitSides makes two children of base, since git 2.39 cannot be told the base of a merge.
func (r Repo) commitSides(ctx context.Context, base Commit, ours, theirs Tree) (sides [2]Commit, err error) {
	for i, side := range []NewCommit{{Tree: ours, Message: "ours"}, {Tree: theirs, Message: "theirs"}} {
		side.Parents = []Commit{base}
		if sides[i], err = r.AsDevtask().CommitTree(ctx, side); err != nil {
			break
		}
	}
	return sides, err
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
	if exitedWithOne(err) {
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

// MergeFiles writes to out the file ours with the change from base to theirs. It
// reads the bytes as they are: no filter or driver has a say. Binary files conflict.
func (r Repo) MergeFiles(ctx context.Context, out, base, ours, theirs string) (clean bool, err error) {
	f, err := os.OpenFile(out, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return false, err
	}
	_, err = r.run(ctx, call{args: []string{"merge-file", "-p", "-q", "--", ours, base, theirs}, sink: f})
	closeErr := f.Close()
	if failure, ok := errors.AsType[*Error](err); ok && failure.Status == proc.Fail {
		return false, closeErr
	}
	err = errors.Join(err, closeErr)
	return err == nil, err
}
