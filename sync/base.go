// Package sync decides which commit a task runs on. [Source.Upstream] and [Source.Revision] fetch it (fetch.go),
// and [Source.Snapshot] commits the user's uncommitted work that [Source.Status] finds (snapshot.go, status.go).
//
// The package writes only objects, one remote-tracking ref, and refs under refs/devtask/. The one exception is
// [Source.Pull], which the user must ask for.
package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"
)

// Mode says whether to fetch, and what a failed fetch means.
type Mode int

// The modes of fetching.
const (
	// Fetch turns a failed fetch into a warning.
	Fetch Mode = iota
	// Strict turns it into an error.
	Strict
	// Offline asks the remote nothing.
	Offline
)

// Source is a repository as it was when the call began.
type Source struct {
	Repo   git.Repo
	Head   git.Commit
	Config git.Config
	// Home is devtask's directory in the repository.
	Home disk.Area
	// Journal spares scans of a large checkout. It may be nil.
	Journal scan.Journal
	// Progress gets git's progress lines.
	Progress io.Writer
	// ForMirror makes a snapshot also record what a mirror needs, in Base.Work.
	ForMirror bool
}

// Scanning returns the source without its journal, if mustScan is set.
func (s Source) Scanning(mustScan bool) Source {
	if mustScan {
		s.Journal = nil
	}
	return s
}

// Upstream names the branch that "upstream" means; empty fields take their defaults.
type Upstream struct {
	Remote, Target string
	Mode           Mode
}

// Base is the commit that a task starts at.
type Base struct {
	// Name is the base as people know it, such as "origin/main".
	Name   string
	Commit git.Commit
	// Snapshot is set when the commit is ours, and holds uncommitted work.
	Snapshot bool
	// IsPullRequest is set when the commit is the head of one, and so may be a stranger's code.
	IsPullRequest bool
	// NewData is the size of the files of a snapshot that are in no commit.
	NewData int64
	// Remote and Target are set when the base is a remote's branch.
	Remote, Target    string
	Notices, Warnings []string
	// Work is set when the base is taken from the user's checkout.
	Work *checkout.Work
}

// UnknownError means that the user named something that does not exist.
type UnknownError struct{ message string }

func (e *UnknownError) Error() string { return e.message }

func unknown(format string, args ...any) error { return &UnknownError{fmt.Sprintf(format, args...)} }

// ErrFetch is a failed fetch in strict mode.
var ErrFetch = errors.New("the fetch failed")

// Upstream resolves <remote>/<target>, else the local <target>, else HEAD.
func (s Source) Upstream(ctx context.Context, want Upstream) (Base, error) {
	remote, err := s.Remote(ctx, want.Remote)
	if err != nil {
		return Base{}, err
	}
	var base Base
	target := want.Target
	why := "this repository has no remote"
	if remote != "" {
		f := fetcher{Source: s, remote: remote, mode: want.Mode, base: &base}
		target, err = f.target(ctx, want.Target)
		if err != nil {
			return base, err
		}
		why = fmt.Sprintf("the default branch of %s is not known", remote)
		if target != "" {
			if base.Commit == "" {
				base.Commit, _, err = s.Repo.Resolve(ctx, string(git.Tracking(remote, target)))
			}
			if base.Commit != "" || err != nil {
				base.Name = remote + "/" + target
				base.Remote = remote
				base.Target = target
				return base, err
			}
			why = fmt.Sprintf("there is no %s/%s", remote, target)
		}
	}
	return s.fallBack(ctx, base, target, want.Target != "", why)
}

func (s Source) fallBack(ctx context.Context, base Base, target string, chosen bool, why string) (Base, error) {
	base.Name = "HEAD"
	base.Commit = s.Head
	if target != "" {
		commit, found, err := s.Repo.Resolve(ctx, string(git.Branch(target)))
		switch {
		case err != nil:
			return base, err
		case found:
			base.Name = target
			base.Commit = commit
		case chosen:
			base.Warnings = nil // there is no base to be stale
			return base, unknown("the target %q exists nowhere: %s, and no local branch has that name. "+
				"Check --target, or the target key", target, why)
		}
	}
	base.Notices = append(base.Notices, fmt.Sprintf("Running on the local %s, because %s.", base.Name, why))
	return base, nil
}

// BranchAt fetches, strictly and into pin, a branch of a repository for which
// there is no remote. Without a target it is the default branch.
func (s Source) BranchAt(ctx context.Context, name, url, target string, pin git.Ref) (base Base, err error) {
	if target == "" {
		target, err = s.Repo.DefaultBranch(ctx, url)
	}
	if err == nil && target != "" {
		err = s.Repo.FetchBranch(ctx, url, target, pin, s.Progress)
	}
	if err != nil {
		return base, fmt.Errorf("%w for %s: %w. Add a remote for it that you can read", ErrFetch, name, err)
	}
	base.Name = name + ":" + target
	base.Target = target
	base.Commit, _, err = s.Repo.Resolve(ctx, string(pin))
	return base, err
}

// Remote returns the wanted remote, else origin, else the only one, else that of the current branch.
func (s Source) Remote(ctx context.Context, wanted string) (string, error) {
	remotes := s.Config.Names("remote", "url")
	switch {
	case wanted != "" && !slices.Contains(remotes, wanted):
		suggestion := text.Suggest(wanted, remotes)
		return "", unknown("there is no remote %q.%s To see them all: git remote -v", wanted, suggestion)
	case wanted != "":
		return wanted, nil
	case len(remotes) == 0:
		return "", nil
	case slices.Contains(remotes, "origin"):
		return "origin", nil
	case len(remotes) == 1:
		return remotes[0], nil
	}
	branch := strings.TrimPrefix(string(s.Repo.FullName(ctx, "HEAD")), "refs/heads/")
	own := cmp.Or(s.Config["branch."+branch+".remote"], s.Config["checkout.defaultremote"])
	if slices.Contains(remotes, own) {
		return own, nil
	}
	return "", unknown(
		"there is no remote named origin; choose one of %s with --remote, or the remote key", text.List(remotes))
}

// Revision resolves a git revision, and fetches it first if it is a remote's branch.
func (s Source) Revision(ctx context.Context, revision string, mode Mode) (Base, error) {
	base := Base{Name: revision, Commit: s.Head}
	if revision == "HEAD" {
		return base, nil
	}
	if remote, branch := s.remoteBranch(ctx, revision, mode); branch != "" {
		f := fetcher{Source: s, remote: remote, mode: mode, base: &base}
		if err := f.report(ctx, branch, f.fetch(ctx, branch)); err != nil {
			return base, err
		}
	}
	commit, found, err := s.Repo.Resolve(ctx, revision)
	if err == nil && !found {
		words := []string{"upstream", "work", "staged"}
		err = unknown("%q is not upstream, work, staged or a git revision.%s", revision, text.Suggest(revision, words))
	}
	base.Commit = commit
	return base, err
}

func (s Source) remoteBranch(ctx context.Context, revision string, mode Mode) (remote, branch string) {
	remotes := s.Config.Names("remote", "url")
	if mode == Offline || len(remotes) == 0 {
		return "", ""
	}
	name := revision[:strings.IndexAny(revision+"~", "~^")]
	if full := s.Repo.FullName(ctx, name); full != "" {
		name = strings.TrimPrefix(string(full), "refs/remotes/")
		if name == string(full) {
			return "", ""
		}
	}
	for _, candidate := range slices.Backward(remotes) { // a/b before a
		if rest, ok := strings.CutPrefix(name, candidate+"/"); ok && !strings.ContainsAny(rest, `:*?[\ {`) {
			return candidate, rest
		}
	}
	return "", ""
}

// Excluded counts the user's commits and changed files that a base lacks. With
// staged, the base has what is in the index. The config file is not counted, since a run reads it from the checkout.
func (s Source) Excluded(
	ctx context.Context, base git.Commit, staged bool, configFile string,
) (commits, files int, err error) {
	commits, err = s.Repo.CountAhead(ctx, base, s.Head)
	if err != nil || s.Repo.Root == "" {
		return commits, 0, err
	}
	var dirty []git.Dirty
	if s.isLarge() {
		var status Status
		status, err = s.Status(ctx)
		dirty = status.Unignored()
	} else { // one git call is the least that it can cost
		dirty, err = s.Repo.OnIndex(s.Repo.UserIndex()).Status(ctx)
	}
	isIncluded := func(d git.Dirty) bool {
		return staged && !d.Unstaged || filepath.Join(s.Repo.Root, d.Path) == configFile
	}
	return commits, len(slices.DeleteFunc(dirty, isIncluded)), err
}

// Pull fast-forwards the user's branch. Only a run in place may ask for that.
func (s Source) Pull(ctx context.Context, want Upstream) error {
	if want.Remote == "" && want.Target == "" {
		return s.Repo.PullFastForward(ctx)
	}
	remote, err := s.Remote(ctx, want.Remote)
	if err != nil {
		return err
	}
	return s.Repo.PullFastForward(ctx, strings.Fields(remote+" "+want.Target)...)
}
