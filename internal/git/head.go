package git

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"devtask/internal/disk"
)

// HeadRef returns the branch that HEAD is on, or "HEAD" if it is detached.
func (r Repo) HeadRef(ctx context.Context) (Ref, error) {
	out, err := r.line(ctx, "symbolic-ref", "-q", "HEAD")
	if exitedWithOne(err) {
		return "HEAD", nil
	}
	return Ref(out), err
}

// MoveHead moves HEAD, or the branch that it is on, if that is still at from. The reason goes into the reflog.
func (r Repo) MoveHead(ctx context.Context, from, to Commit, reason string) error {
	return r.Durable().do(ctx, "update-ref", "-m", reason, "HEAD", string(to), string(from))
}

// InProgress names the git command that the checkout is in the middle of, if any.
func (r Repo) InProgress(ctx context.Context) string {
	for _, state := range [][2]string{
		{"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"rebase-merge", "rebase"},
		{"MERGE_HEAD", "merge"}, {"BISECT_LOG", "bisect"},
	} {
		if disk.Exists(filepath.Join(r.GitDir, state[0])) {
			return state[1]
		}
	}
	// With reftable these are not files.
	for _, state := range [][2]string{{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}} {
		if _, found, _ := r.Resolve(ctx, state[0]); found {
			return state[1]
		}
	}
	return ""
}

// IsOnRemote reports whether a remote-tracking branch contains a commit.
func (r Repo) IsOnRemote(ctx context.Context, commit Commit) (bool, error) {
	out, err := r.line(ctx, "rev-list", "--max-count=1", string(commit), "--not", "--remotes", "--")
	return err == nil && out == "", err
}

// Author is who wrote a commit. Date is in git's raw format.
type Author struct{ Name, Email, Date string }

// As makes commits in an author's name. The committer stays the user.
func (r Repo) As(a Author) Repo {
	return r.withEnv("GIT_AUTHOR_NAME="+a.Name, "GIT_AUTHOR_EMAIL="+a.Email, "GIT_AUTHOR_DATE=@"+a.Date)
}

// CommitInfo is what it takes to make a commit again.
type CommitInfo struct {
	NewCommit
	Commit Commit
	Author Author
}

// FirstParents lists up to limit of the newest commits from base to tip, oldest first. It leaves out those
// that were merged in.
func (r Repo) FirstParents(ctx context.Context, base, tip Commit, limit int) ([]CommitInfo, error) {
	const fields = 7
	out, err := r.line(ctx, "rev-list", "--first-parent", "--reverse", "--no-commit-header", "--date=raw",
		"--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%ad%x00%B%x00", "--max-count="+strconv.Itoa(limit),
		string(tip), "^"+string(base), "--")
	var commits []CommitInfo
	for f := splitNul(out); len(f) >= fields; f = f[fields:] {
		commits = append(commits, CommitInfo{
			Commit: Commit(strings.TrimSpace(f[0])), Author: Author{Name: f[3], Email: f[4], Date: f[5]},
			NewCommit: NewCommit{
				Tree: Tree(f[1]), Parents: asCommits(strings.Fields(f[2])), Message: strings.TrimRight(f[6], "\n"),
			},
		})
	}
	return commits, err
}
