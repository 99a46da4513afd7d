package git

import (
	"context"
	"path/filepath"
	"strings"

	"devtask/internal/disk"
)

// Resolve finds the commit that a revision names.
func (r Repo) Resolve(ctx context.Context, revision string) (commit Commit, found bool, err error) {
	if strings.HasPrefix(revision, ":/") { // the rest is a pattern, which a suffix would change
		revision, err = r.line(ctx, "rev-parse", "--verify", "-q", revision)
		if err != nil {
			return "", false, nil //nolint:nilerr // no message matches
		}
	}
	out, err := r.line(ctx, "rev-parse", "--verify", "-q", "--end-of-options", revision+"^{commit}")
	if saidNo(err) || strings.HasPrefix(out, "^") {
		return "", false, nil
	}
	return Commit(out), err == nil, err
}

// FullName is the ref that a revision such as "@{u}" or "main" stands for, if any.
func (r Repo) FullName(ctx context.Context, revision string) Ref {
	out, err := r.line(ctx, "rev-parse", "--verify", "-q", "--symbolic-full-name", "--end-of-options", revision)
	if err != nil {
		return ""
	}
	return Ref(out)
}

// TreeOf returns the id of a commit's tree.
func (r Repo) TreeOf(ctx context.Context, commit Commit) (Tree, error) {
	out, err := r.line(ctx, "rev-parse", "--verify", string(commit.Tree()))
	return Tree(out), err
}

// RefInfo is a ref with what it points at.
type RefInfo struct {
	Name   Ref
	Commit Commit
	// Target is set for a symbolic ref.
	Target Ref
}

// Refs lists the refs that match the patterns.
func (r Repo) Refs(ctx context.Context, patterns ...Ref) ([]RefInfo, error) {
	args := []string{"for-each-ref", "--format=%(refname) %(objectname) %(symref)"}
	for _, pattern := range patterns {
		args = append(args, string(pattern))
	}
	out, err := r.line(ctx, args...)
	var refs []RefInfo
	for _, line := range splitLines(out) {
		if fields := strings.Split(line, " "); len(fields) == 3 {
			refs = append(refs, RefInfo{Ref(fields[0]), Commit(fields[1]), Ref(fields[2])})
		}
	}
	return refs, err
}

// Reflog lists where a ref has pointed, newest first.
func (r Repo) Reflog(ctx context.Context, ref Ref) ([]Commit, error) {
	out, err := r.line(ctx, "rev-list", "--walk-reflogs", string(ref), "--")
	return parseCommits(out), err
}

// HeadLog lists where HEAD has been. Git will not walk the log while HEAD is on
// a branch with no commit, so then the file is read.
func (r Repo) HeadLog(ctx context.Context) ([]Commit, error) {
	commits, err := r.Reflog(ctx, "HEAD")
	if err == nil {
		return commits, nil
	}
	log, err := disk.ReadRegular(filepath.Join(r.GitDir, "logs", "HEAD"), 16<<20)
	for _, line := range splitLines(string(log)) {
		if fields := strings.Fields(line); len(fields) > 1 && strings.Trim(fields[1], "0") != "" {
			commits = append(commits, Commit(fields[1]))
		}
	}
	return commits, err
}

func parseCommits(out string) []Commit {
	var commits []Commit
	for _, line := range splitLines(out) {
		commits = append(commits, Commit(line))
	}
	return commits
}

// CreateRef makes a ref, and fails if it exists.
func (r Repo) CreateRef(ctx context.Context, ref Ref, commit Commit) error {
	return r.do(ctx, "update-ref", "--no-deref", "-m", "devtask", string(ref), string(commit), "")
}

// SetRef points one of devtask's own refs, or a HEAD of its own, at a commit.
func (r Repo) SetRef(ctx context.Context, ref Ref, commit Commit) error {
	return r.do(ctx, "update-ref", "--no-deref", string(ref), string(commit))
}

// DeleteRefs deletes all the refs or none, and none if one has moved.
func (r Repo) DeleteRefs(ctx context.Context, refs ...RefInfo) error {
	var records []string
	for _, ref := range refs {
		records = append(records, "delete "+string(ref.Name), string(ref.Commit))
	}
	_, err := r.With("core.packedRefsTimeout=10000").feed(ctx, records, "update-ref", "--no-deref", "-z", "--stdin")
	return err
}

// BranchesInUse lists the branches that a worktree has checked out or is rebasing.
func (r Repo) BranchesInUse(ctx context.Context) (map[Ref]bool, error) {
	out, err := r.line(ctx, "worktree", "list", "--porcelain", "-z")
	used := map[Ref]bool{}
	for _, field := range splitNul(out) {
		if name, ok := strings.CutPrefix(field, "branch "); ok {
			used[Ref(name)] = true
		}
	}
	admins, _ := filepath.Glob(filepath.Join(r.Common, "worktrees", "*"))
	for _, admin := range append(admins, r.Common) {
		for _, state := range []string{"rebase-merge", "rebase-apply"} {
			if name, readErr := disk.ReadRegular(filepath.Join(admin, state, "head-name"), 4096); readErr == nil {
				used[Ref(strings.TrimSpace(string(name)))] = true
			}
		}
	}
	return used, err
}
