package git

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// IsAncestor reports whether descendant has ancestor in its history.
func (r Repo) IsAncestor(ctx context.Context, ancestor, descendant Commit) (bool, error) {
	if ancestor == descendant {
		return true, nil
	}
	err := r.do(ctx, "merge-base", "--is-ancestor", string(ancestor), string(descendant))
	if exitedWithOne(err) {
		return false, nil
	}
	return err == nil, err
}

// MergeBase returns the best common ancestor of two commits.
func (r Repo) MergeBase(ctx context.Context, a, b Commit) (base Commit, found bool, err error) {
	out, err := r.line(ctx, "merge-base", string(a), string(b))
	if exitedWithOne(err) {
		return "", false, nil
	}
	return Commit(out), err == nil, err
}

// CountAhead counts the commits of tip that base lacks.
func (r Repo) CountAhead(ctx context.Context, base, tip Commit) (int, error) {
	if base == tip {
		return 0, nil
	}
	out, err := r.line(ctx, "rev-list", "--count", string(tip), "^"+string(base), "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// Unreferenced returns the tips among commits that neither a ref nor kept reaches.
// With remoteOnly, local branches and tags do not count.
func (r Repo) Unreferenced(ctx context.Context, commits []Commit, remoteOnly bool, kept ...Commit) ([]Commit, error) {
	args := []string{"rev-list", "--parents", "--topo-order", "--stdin", "--not", "--remotes"}
	if !remoteOnly {
		args = append(args, "--branches", "--tags")
	}
	lines, err := r.query(ctx, revisions(commits, kept...), args...)
	var tips []Commit
	isParent := map[string]bool{}
	for _, line := range lines {
		ids := strings.Fields(line)
		if !isParent[ids[0]] {
			tips = append(tips, Commit(ids[0]))
		}
		for _, parent := range ids[1:] {
			isParent[parent] = true
		}
	}
	return tips, err
}

// IsPushed reports whether a remote-tracking branch or a tag contains a commit.
func (r Repo) IsPushed(ctx context.Context, commit Commit) bool {
	out, err := r.line(ctx, "rev-list", "--max-count=1", string(commit), "--not", "--remotes", "--tags", "--")
	return err == nil && out == ""
}

// Touching lists, oldest first, the commits of tip that base lacks and that
// change one of paths.
func (r Repo) Touching(ctx context.Context, base, tip Commit, paths []string) ([]Commit, error) {
	out, err := r.withEnv("GIT_LITERAL_PATHSPECS=1").run(ctx, call{
		args:  []string{"rev-list", "--full-history", "--reverse", "--stdin"},
		input: fmt.Appendf(nil, "%s\n^%s\n--\n%s\n", tip, base, strings.Join(paths, "\n")),
	})
	return asCommits(splitLines(out)), err
}

// OffBranches returns the commits, and their ancestors, that no branch or tag reaches.
func (r Repo) OffBranches(ctx context.Context, commits []Commit) ([]Commit, error) {
	ids, err := r.query(ctx, revisions(commits),
		"rev-list", "--ignore-missing", "--stdin", "--not", "--branches", "--tags", "--remotes")
	return asCommits(ids), err
}

// Maker is the run and the branch that a commit's trailers name. Branch is empty under the usual pattern.
type Maker struct{ Run, Branch string }

// UnamendedRuns returns the run that each commit's trailer names, unless the
// commit has been rewritten since it was made.
func (r Repo) UnamendedRuns(ctx context.Context, commits []Commit) (map[Commit]Maker, error) {
	const format = "--format=%H%x00%at%x00%ct%x00%(trailers:key=Devtask-Run,valueonly,unfold,separator=%x20)" +
		"%x00%(trailers:key=Devtask-Branch,valueonly,unfold,separator=%x20)"
	lines, err := r.query(ctx, revisions(commits), "rev-list", "--no-walk", "--no-commit-header", format, "--stdin")
	runs := map[Commit]Maker{}
	for _, line := range lines {
		if fields := strings.Split(line, "\x00"); len(fields) == 5 && fields[1] == fields[2] && fields[3] != "" {
			runs[Commit(fields[0])] = Maker{Run: fields[3], Branch: fields[4]}
		}
	}
	return runs, err
}

// LogEntry is a commit of a range.
type LogEntry struct {
	Commit  Commit
	Tree    Tree
	Subject string
}

// Log lists up to limit of the newest commits of a range, oldest first.
func (r Repo) Log(ctx context.Context, revisionRange string, limit int) ([]LogEntry, error) {
	return r.log(ctx, limit, nil, "--end-of-options", revisionRange)
}

// LogExcept is Log for the commits that tips reach and others do not. Missing commits are ignored.
func (r Repo) LogExcept(ctx context.Context, tips, others []Commit, limit int) ([]LogEntry, error) {
	return r.log(ctx, limit, joinLines(revisions(tips, others...)), "--ignore-missing", "--stdin")
}

func (r Repo) log(ctx context.Context, limit int, input []byte, args ...string) ([]LogEntry, error) {
	out, err := r.run(ctx, call{input: input, args: slices.Concat([]string{
		"rev-list", "--reverse", "--topo-order", "--no-commit-header", "--format=%H %T %s",
		"--max-count=" + strconv.Itoa(limit),
	}, args, []string{"--"})})
	var entries []LogEntry
	for _, line := range splitLines(out) {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
			entries = append(entries, LogEntry{Commit(fields[0]), Tree(fields[1]), fields[2]})
		}
	}
	return entries, err
}

// Descendants returns the roots, and their descendants among commits and the unreferenced ancestors of those.
func (r Repo) Descendants(ctx context.Context, commits, roots []Commit) (map[Commit]bool, error) {
	found := map[Commit]bool{}
	for _, root := range roots {
		found[root] = true
	}
	lines, err := r.query(ctx, revisions(commits),
		"rev-list", "--parents", "--topo-order", "--reverse", "--stdin", "--not", "--branches", "--tags", "--remotes")
	for _, line := range lines {
		ids := strings.Fields(line)
		for _, parent := range ids[1:] {
			found[Commit(ids[0])] = found[Commit(ids[0])] || found[Commit(parent)]
		}
	}
	return found, err
}

// CommitsOf lists the commits of a log.
func CommitsOf(log []LogEntry) []Commit {
	commits := make([]Commit, len(log))
	for i, entry := range log {
		commits[i] = entry.Commit
	}
	return commits
}
