package sync

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"devtask/internal/git"
)

// MayBePullRequest reports whether a revision has the form of pull/7.
func MayBePullRequest(revision string) bool {
	return strings.HasPrefix(revision, "pull/") && regexp.MustCompile(`^pull/[1-9][0-9]*$`).MatchString(revision)
}

// PullRequest returns the number in a revision such as pull/7. It is empty for any other revision, and if the
// repository has a ref or a remote that the revision could mean.
func (s Source) PullRequest(ctx context.Context, revision string) (number string) {
	if !MayBePullRequest(revision) || slices.Contains(s.Config.Names("remote", "url"), "pull") {
		return ""
	}
	if _, isLocal, _ := s.Repo.Resolve(ctx, revision); isLocal {
		return ""
	}
	return strings.TrimPrefix(revision, "pull/")
}

// FetchPullRequest fetches the head of a pull request or a merge request into pin, which belongs to one run. So
// there is no earlier copy to fall back on. Without a pin it only checks that there is a remote.
func (s Source) FetchPullRequest(ctx context.Context, number string, from Upstream, pin git.Ref) (Base, error) {
	base := Base{Name: "pull/" + number, IsPullRequest: true}
	remote, err := s.Remote(ctx, from.Remote)
	switch {
	case err != nil:
		return base, err
	case remote == "":
		return base, unknown("%s is fetched from a remote, and this repository has none: git remote add", base.Name)
	case pin == "":
		return base, nil
	case from.Mode == Offline:
		return base, unknown("%s has to be fetched, which --sync none and --dry-run forbid; drop that", base.Name)
	}
	for _, namespace := range []string{"refs/pull/", "refs/merge-requests/"} {
		err = s.Repo.FetchRef(ctx, remote, git.Ref(namespace+number+"/head"), pin, s.Progress)
		if !errors.Is(err, git.ErrNoSuchBranch) {
			break
		}
	}
	switch {
	case ctx.Err() != nil:
		return base, context.Cause(ctx)
	case errors.Is(err, git.ErrNoSuchBranch):
		return base, unknown(
			"%s has no pull request or merge request %s. If it is on another remote, add --remote NAME", remote, number)
	case err != nil:
		return base, fmt.Errorf(
			"%w for %s: %w. Check the remote with: git ls-remote %s", ErrFetch, base.Name, err, remote)
	}
	base.Commit, _, err = s.Repo.Resolve(ctx, string(pin))
	return base, err
}
