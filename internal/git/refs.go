package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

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
	if exitedWithOne(err) || strings.HasPrefix(out, "^") {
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
	return asCommits(splitLines(out)), err
}

// HeadLog lists where HEAD has been. Git will not walk the log while HEAD is on
// a branch with no commit, so then the file is read.
func (r Repo) HeadLog(ctx context.Context) []Commit {
	commits, err := r.Reflog(ctx, "HEAD")
	if err == nil {
		return commits
	}
	for _, line := range ReadLines(filepath.Join(r.GitDir, "logs", "HEAD")) {
		if fields := strings.Fields(line); len(fields) > 1 && strings.Trim(fields[1], "0") != "" {
			commits = append(commits, Commit(fields[1]))
		}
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

// BranchesWithout returns the tips of the local branches that lack a commit, by name.
func (r Repo) BranchesWithout(ctx context.Context, commit Commit) (map[string]Commit, error) {
	out, err := r.line(ctx, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)",
		"--no-contains="+string(commit), "refs/heads/")
	tips := map[string]Commit{}
	for _, line := range splitLines(out) {
		name, tip, _ := strings.Cut(line, " ")
		tips[name] = Commit(tip)
	}
	return tips, err
}

// MoveRefs sets refs at once, and deletes those that have no commit.
func (r Repo) MoveRefs(ctx context.Context, refs []RefInfo) error {
	var records []string
	for _, ref := range refs {
		if ref.Commit == "" {
			records = append(records, "delete "+string(ref.Name), "")
		} else {
			records = append(records, "update "+string(ref.Name), string(ref.Commit), "")
		}
	}
	waiting := r.With("core.packedRefsTimeout=10000", "core.filesRefLockTimeout=10000")
	_, err := waiting.feed(ctx, records, "update-ref", "--no-deref", "-z", "--stdin")
	return err
}

// RemoveDeadLocks deletes the lock files that a killed git left among devtask's refs under a prefix. A live
// git holds such a lock for milliseconds.
func (r Repo) RemoveDeadLocks(prefix Ref) {
	dir := filepath.Join(r.Common, string(prefix))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasSuffix(entry.Name(), ".lock") && time.Since(info.ModTime()) > time.Minute {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// BreakLocks is RemoveDeadLocks for the refs of a run whose owner has just died. It gives a
// git that is still ending a moment to do so.
func (r Repo) BreakLocks(prefix Ref) {
	const timeout = time.Second
	dir, started := filepath.Join(r.Common, string(prefix)), time.Now()
	for _, entry := range disk.List(dir) {
		lock := filepath.Join(dir, entry.Name())
		if !strings.HasSuffix(lock, ".lock") {
			continue
		}
		for disk.Exists(lock) && time.Since(started) < timeout {
			time.Sleep(10 * time.Millisecond)
		}
		_ = os.Remove(lock)
	}
}
