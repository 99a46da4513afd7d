package git

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"
)

const (
	// fetchStall is how long a remote may show no progress.
	fetchStall = 15 * time.Second
	// pushStall is longer, because hooks on both sides run in silence.
	pushStall = 10 * time.Minute
)

// ErrNoSuchBranch means that the remote answered, and lacks the branch.
var ErrNoSuchBranch = errors.New("the remote has no such branch")

// Tracking is the remote-tracking ref of a branch.
func Tracking(remote, branch string) Ref { return Ref("refs/remotes/" + remote + "/" + branch) }

// Fetch updates the tracking ref of one branch and nothing else, whatever
// refspecs and pruning are configured.
func (r Repo) Fetch(ctx context.Context, remote, branch string, progress io.Writer) error {
	err := r.With("remote."+remote+".followRemoteHEAD=never").fetch(ctx, remote, "+"+Branch(branch)+":"+Tracking(remote, branch), progress)
	if failure, ok := errors.AsType[*Error](err); ok && strings.Contains(failure.Stderr, "couldn't find remote ref") {
		return ErrNoSuchBranch
	}
	return err
}

// FetchInto copies a ref or a commit from a URL or a bundle to one of devtask's refs.
func (r Repo) FetchInto(ctx context.Context, source string, from, to Ref) error {
	return r.fetch(ctx, source, "+"+from+":"+to, nil)
}

func (r Repo) fetch(ctx context.Context, source string, refspec Ref, progress io.Writer) error {
	// Only a kept pack reports progress to a pipe, and progress is our sign of life.
	_, err := r.With("fetch.unpackLimit=1", "fetch.writeCommitGraph=false").run(ctx, call{
		args: []string{
			"fetch", "--progress", "--no-tags", "--no-prune", "--no-prune-tags", "--no-recurse-submodules",
			"--no-write-fetch-head", "--no-auto-maintenance", "--refmap=", "--", source, string(refspec),
		},
		stall: fetchStall, progress: progress,
	})
	return err
}

// DefaultBranch asks the remote for the branch that its HEAD names.
func (r Repo) DefaultBranch(ctx context.Context, remote string) (string, error) {
	out, err := r.run(ctx, call{args: []string{"ls-remote", "--symref", "--", remote, "HEAD"}, stall: fetchStall})
	for _, line := range splitLines(out) {
		if rest, ok := strings.CutPrefix(line, "ref: refs/heads/"); ok && strings.HasSuffix(rest, "\tHEAD") {
			return strings.TrimSuffix(rest, "\tHEAD"), nil
		}
	}
	return "", err
}

// RemoteBranch asks the remote where a branch is; "" means that it has none.
func (r Repo) RemoteBranch(ctx context.Context, remote, branch string) (Commit, error) {
	out, err := r.run(ctx, call{args: []string{"ls-remote", "--", remote, string(Branch(branch))}, stall: fetchStall})
	for _, line := range splitLines(out) {
		if commit, ref, _ := strings.Cut(line, "\t"); Ref(ref) == Branch(branch) {
			return Commit(commit), nil
		}
	}
	return "", err
}

// Push sends one commit to one branch, never with force. The user's pre-push
// hook runs, since Git LFS uploads from it.
func (r Repo) Push(ctx context.Context, remote string, commit Commit, branch string) error {
	_, err := r.With("remote."+remote+".mirror=false").run(ctx, call{
		args: []string{
			"push", "--progress", "--no-follow-tags", "--recurse-submodules=check", "--", remote, string(commit) + ":" + string(Branch(branch)),
		},
		stall: pushStall, asUser: true,
	})
	return err
}

// PullFastForward is the one call that moves the user's branch, on their request.
func (r Repo) PullFastForward(ctx context.Context, source ...string) error {
	_, err := r.With("fetch.unpackLimit=1").run(ctx, call{
		args:  append([]string{"pull", "--progress", "--ff-only", "--no-rebase", "--no-autostash"}, source...),
		stall: pushStall, asUser: true,
	})
	return err
}

// Clone makes a repository at gitDir for the work tree at root, with no files
// checked out. From a local source it borrows the objects.
func (c *Client) Clone(ctx context.Context, source, gitDir, root string, borrow bool) (Repo, error) {
	args := []string{"clone", "--progress", "--no-checkout", "--template=", "--separate-git-dir", gitDir}
	if borrow {
		args = append(args, "--shared")
	}
	_, err := Repo{client: c}.Untrusting(!borrow).run(ctx, call{args: append(args, "--", source, root), stall: fetchStall})
	return Repo{client: c, GitDir: gitDir, Common: gitDir, Root: root}, err
}

// Untrusting limits the protocols, if on, as git does for a URL that came
// from a tree and not from the user.
func (r Repo) Untrusting(on bool) Repo {
	if on {
		return r.withEnv("GIT_PROTOCOL_FROM_USER=0")
	}
	return r
}
