package git

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
)

// Mode is a file's type and permission as git stores them.
type Mode string

// The modes that need handling of their own.
const (
	ModeAbsent  Mode = "000000"
	ModeTree    Mode = "040000"
	ModeSymlink Mode = "120000"
	ModeGitlink Mode = "160000"
)

// Change is one path that differs between two trees.
type Change struct {
	Path     string
	Old, New Mode
	// Was and Object are the ids of the two sides.
	Was, Object string
	// Unmerged is set for a conflict in an index, which has no new side.
	Unmerged bool
}

// Entry is the new side of the change.
func (c Change) Entry() IndexEntry { return IndexEntry{Path: c.Path, Mode: c.New, Object: c.Object} }

// ChangedPaths lists the paths of changes.
func ChangedPaths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// Diff lists the files that differ. A rename is a deletion and an addition.
func (r Repo) Diff(ctx context.Context, from, to Tree) ([]Change, error) {
	return r.withoutIndex().rawDiff(ctx, "diff-tree", "-r", string(from), string(to))
}

// DiffWithDirs is Diff that lists the directories that differ too.
func (r Repo) DiffWithDirs(ctx context.Context, from, to Tree) ([]Change, error) {
	return r.withoutIndex().rawDiff(ctx, "diff-tree", "-r", "-t", string(from), string(to))
}

// PathsInHistory lists the paths that any commit of tip, which base lacks, changes.
func (r Repo) PathsInHistory(ctx context.Context, base, tip Commit) ([]string, error) {
	commits, err := r.line(ctx, "rev-list", string(tip), "^"+string(base), "--")
	if err != nil || commits == "" {
		return nil, err
	}
	args := []string{"diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-renames", "--no-commit-id"}
	out, err := r.run(ctx, call{args: args, input: []byte(commits + "\n")})
	return splitNul(out), err
}

// DiffIndex lists how the index differs from a commit.
func (r Repo) DiffIndex(ctx context.Context, from Commit) ([]Change, error) {
	return r.rawDiff(ctx, "diff-index", "--cached", "--ita-visible-in-index", string(from))
}

// withoutIndex spares diff-tree the reading of an index, which it needs for attributes alone.
func (r Repo) withoutIndex() Repo { return r.OnIndex(r.Home("no-index")) }

func (r Repo) rawDiff(ctx context.Context, command string, args ...string) ([]Change, error) {
	raw := []string{command, "--raw", "-z", "--no-renames", "--ignore-submodules=none"}
	out, err := r.line(ctx, slices.Concat(raw, args, []string{"--"})...)
	var changes []Change
	for fields := splitNul(out); len(fields) >= 2; fields = fields[2:] {
		if meta := strings.Fields(fields[0][1:]); len(meta) == 5 {
			changes = append(changes, Change{
				Path: fields[1], Old: Mode(meta[0]), New: Mode(meta[1]), Was: meta[2], Object: meta[3],
				Unmerged: meta[4] == "U",
			})
		}
	}
	return changes, err
}

// DiffFormat is a way to write a difference.
type DiffFormat int

// The formats of WriteDiff.
const (
	// Patch is binary-safe, and `git apply` takes it.
	Patch DiffFormat = iota
	// Readable shows renames and leaves out binary contents.
	Readable
	// Stat is one line for each file.
	Stat
)

// WriteDiff streams the difference of two trees, whatever the user's diff settings.
func (r Repo) WriteDiff(ctx context.Context, w io.Writer, from, to Tree, format DiffFormat) error {
	args := []string{"diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"}
	switch format {
	case Patch:
		args = append(args, "-U3", "--src-prefix=a/", "--dst-prefix=b/", "--binary", "--full-index", "--no-renames")
	case Readable:
		args = append(args, "-U3", "--src-prefix=a/", "--dst-prefix=b/", "-M")
	case Stat:
		args = append(args, "--stat=100", "--no-renames")
	}
	args = append(args, string(from), string(to), "--")
	_, err := r.With("diff.suppressBlankEmpty=false").run(ctx, call{args: args, sink: w})
	return err
}

// ApplyToIndex applies a patch file to the index, and to no file.
func (r Repo) ApplyToIndex(ctx context.Context, patch string) error {
	f, err := os.Open(patch)
	if err != nil {
		return err
	}
	defer f.Close()
	args := []string{"apply", "--cached", "--whitespace=nowarn"}
	_, err = r.With("apply.ignoreWhitespace=no").run(ctx, call{args: args, stdin: f})
	return err
}

// Patched returns the tree that a patch file makes of base. It overwrites the index.
func (r Repo) Patched(ctx context.Context, base Commit, patch string) (Tree, error) {
	if err := r.ReadTree(ctx, base.Tree()); err != nil {
		return "", err
	}
	if err := r.ApplyToIndex(ctx, patch); err != nil {
		return "", err
	}
	return r.WriteTree(ctx)
}

// IsRegular reports whether a mode is that of a plain file.
func (m Mode) IsRegular() bool { return strings.HasPrefix(string(m), "100") }
