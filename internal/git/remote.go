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

// Fetch updates the tracking ref of one branch and nothing else, whatever
// refspecs and pruning are configured.
func (r Repo) Fetch(ctx context.Context, remote, branch string, progress io.Writer) error {
	r = r.With("remote." + remote + ".followRemoteHEAD=never")
	return r.FetchBranch(ctx, remote, branch, Tracking(remote, branch), progress)
}

// FetchBranch copies a branch of a remote, or of a URL that the user chose, to a ref.
func (r Repo) FetchBranch(ctx context.Context, source, branch string, to Ref, progress io.Writer) error {
	return r.FetchRef(ctx, source, Branch(branch), to, progress)
}

// FetchRef is FetchBranch for any ref of the source.
func (r Repo) FetchRef(ctx context.Context, source string, from, to Ref, progress io.Writer) error {
	err := r.fetch(ctx, source, "+"+from+":"+to, call{progress: progress, environment: loginEnvironment})
	if failure, ok := errors.AsType[*Error](err); ok && strings.Contains(failure.Stderr, "couldn't find remote ref") {
		return ErrNoSuchBranch
	}
	return err
}

// FetchInto copies a ref or a commit from a URL or a bundle to one of devtask's refs.
func (r Repo) FetchInto(ctx context.Context, source string, from, to Ref) error {
	return r.fetch(ctx, source, "+"+from+":"+to, call{})
}

func (r Repo) fetch(ctx context.Context, source string, refspec Ref, c call) error {
	c.stall = fetchStall
	c.args = []string{
		"fetch", "--progress", "--no-tags", "--no-prune", "--no-prune-tags", "--no-recurse-submodules",
		"--no-write-fetch-head", "--no-auto-maintenance", "--refmap=", "--", source, string(refspec),
	}
	// Only a kept pack reports progress to a pipe, and progress is our sign of life.
	_, err := r.With("fetch.unpackLimit=1", "fetch.writeCommitGraph=false").run(ctx, c)
	return err
}

func (r Repo) listRemote(ctx context.Context, args ...string) (string, error) {
	args = append([]string{"ls-remote"}, args...)
	return r.run(ctx, call{args: args, stall: fetchStall, environment: loginEnvironment})
}

// Remote is where a remote's name leads, after url.insteadOf and pushurl.
type Remote struct {
	Name, URL string
	PushURLs  []string
}

// Remotes lists the remotes.
func (r Repo) Remotes(ctx context.Context) ([]Remote, error) {
	out, err := r.line(ctx, "remote", "-v")
	var remotes []Remote
	for _, line := range splitLines(out) {
		name, rest, _ := strings.Cut(line, "\t")
		if len(remotes) == 0 || remotes[len(remotes)-1].Name != name {
			remotes = append(remotes, Remote{Name: name})
		}
		remote := &remotes[len(remotes)-1]
		if url, isPush := strings.CutSuffix(rest, " (push)"); isPush {
			remote.PushURLs = append(remote.PushURLs, url)
		} else {
			remote.URL, _, _ = strings.Cut(rest, " (fetch)") // a partial clone's filter follows
		}
	}
	return remotes, err
}

// DefaultBranch asks the remote for the branch that its HEAD names.
func (r Repo) DefaultBranch(ctx context.Context, remote string) (string, error) {
	out, err := r.listRemote(ctx, "--symref", "--", remote, "HEAD")
	for _, line := range splitLines(out) {
		if rest, ok := strings.CutPrefix(line, "ref: refs/heads/"); ok && strings.HasSuffix(rest, "\tHEAD") {
			return strings.TrimSuffix(rest, "\tHEAD"), nil
		}
	}
	return "", err
}

// RemoteBranch asks the remote where a branch is; "" means that it has none.
func (r Repo) RemoteBranch(ctx context.Context, remote, branch string) (Commit, error) {
	out, err := r.listRemote(ctx, "--", remote, string(Branch(branch)))
	for _, line := range splitLines(out) {
		if commit, ref, _ := strings.Cut(line, "\t"); Ref(ref) == Branch(branch) {
			return Commit(commit), nil
		}
	}
	return "", err
}

// RemoteTips asks the remote where its branches and tags are.
func (r Repo) RemoteTips(ctx context.Context, remote string) (tips []Commit, err error) {
	out, err := r.listRemote(ctx, "--heads", "--tags", "--", remote)
	for _, line := range splitLines(out) {
		tip, _, _ := strings.Cut(line, "\t")
		tips = append(tips, Commit(tip))
	}
	return tips, err
}

// PushedTips asks where a branch is in each place that a push to the remote goes
// to; "" means that the place has no such branch.
func (r Repo) PushedTips(ctx context.Context, remote Remote, branch string) ([]Commit, error) {
	tips := make([]Commit, len(remote.PushURLs))
	for i, place := range remote.PushURLs {
		if place == remote.URL {
			place = remote.Name // which brings its other settings, such as a proxy
		}
		var err error
		tips[i], err = r.RemoteBranch(ctx, place, branch)
		if err != nil {
			return nil, err
		}
	}
	return tips, nil
}

// Push sends one commit to one branch, never with force. The user's pre-push
// hook runs, since Git LFS uploads from it.
func (r Repo) Push(ctx context.Context, config Config, remote string, commit Commit, branch string) error {
	if mirror := "remote." + remote + ".mirror"; config.IsTrue(mirror) {
		r = r.With(mirror + "=false") // hooks inherit a setting, so it is only made where it is needed
	}
	return r.runPlain(ctx, "push", "--progress", "--no-follow-tags", "--recurse-submodules=check",
		"--", remote, string(commit)+":"+string(Branch(branch)))
}

// PullFastForward is the one call that moves the user's branch, on their request.
func (r Repo) PullFastForward(ctx context.Context, source ...string) error {
	args := []string{"pull", "--progress", "--ff-only", "--no-rebase", "--no-autostash"}
	return r.runPlain(ctx, append(args, source...)...)
}

// Clone makes a repository at gitDir for the work tree at root, with no files
// checked out. From a local source it borrows the objects.
func (c *Client) Clone(ctx context.Context, source, gitDir, root string, borrow bool) (Repo, error) {
	args := []string{"clone", "--progress", "--no-checkout", "--template=", "--separate-git-dir", gitDir}
	if borrow {
		args = append(args, "--shared")
	}
	args = append(args, "--", source, root)
	cloning := Repo{client: c}
	if !borrow {
		cloning = cloning.LimitingProtocols()
	}
	_, err := cloning.run(ctx, call{args: args, stall: fetchStall})
	return Repo{client: c, GitDir: gitDir, Common: gitDir, Root: root}, err
}

// LimitingProtocols allows only the protocols that git allows for a URL that came
// from a tree and not from the user.
func (r Repo) LimitingProtocols() Repo { return r.withEnv("GIT_PROTOCOL_FROM_USER=0") }
