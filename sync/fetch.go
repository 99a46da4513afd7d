package sync

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
)

// lockTimeout bounds the wait for another devtask's fetch. After it we fetch
// anyway, since a queue of stalled fetches would otherwise add up.
const lockTimeout = 15 * time.Second

// fetcher fetches from one remote, and adds notices and warnings to base.
type fetcher struct {
	Source
	remote string
	mode   Mode
	base   *Base
}

// target fetches the wanted branch, or the remote's default, and returns its name.
func (f fetcher) target(ctx context.Context, wanted string) (string, error) {
	if wanted != "" {
		return wanted, f.report(ctx, wanted, f.fetch(ctx, wanted))
	}
	recorded, guess, err := f.knownDefault(ctx)
	if err != nil {
		return "", err
	}
	if recorded != "" {
		// If that branch is gone, the remote has a new default.
		err = f.fetch(ctx, recorded)
		if !errors.Is(err, git.ErrNoSuchBranch) {
			return recorded, f.report(ctx, recorded, err)
		}
	}
	if f.mode == Offline {
		return guess, nil
	}
	announced, err := f.Repo.DefaultBranch(ctx, f.remote)
	if err != nil {
		return guess, f.report(ctx, guess, err)
	}
	for _, branch := range []string{announced, "main", "master"} {
		if branch == "" {
			continue
		}
		err = f.fetch(ctx, branch)
		if !errors.Is(err, git.ErrNoSuchBranch) {
			if recorded != "" {
				notice := fmt.Sprintf("%s no longer has %s, so its %s is used.", f.remote, recorded, branch)
				f.base.Notices = append(f.base.Notices, notice)
			}
			return branch, f.report(ctx, branch, err)
		}
	}
	return guess, f.report(ctx, guess, err)
}

// knownDefault returns the branch that <remote>/HEAD names, and the best guess
// from the refs at hand.
func (f fetcher) knownDefault(ctx context.Context) (recorded, guess string, err error) {
	prefix := string(git.Tracking(f.remote, ""))
	tracking := func(branch string) git.Ref { return git.Tracking(f.remote, branch) }
	refs, err := f.Repo.Refs(ctx, tracking("HEAD"), tracking("main"), tracking("master"))
	for _, ref := range refs {
		if target, ok := strings.CutPrefix(string(ref.Target), prefix); ok {
			if f.mode == Offline {
				f.base.Commit = ref.Commit // nothing will move it, so it need not be read again
			}
			return target, target, err
		}
		if name := strings.TrimPrefix(string(ref.Name), prefix); guess == "" && (name == "main" || name == "master") {
			guess = name
		}
	}
	return "", guess, err
}

func (f fetcher) fetch(ctx context.Context, branch string) error {
	if f.mode == Offline {
		return nil
	}
	waiting, stop := context.WithTimeout(ctx, lockTimeout)
	defer stop()
	if unlock, err := disk.Lock(waiting, f.Home.Path("fetch.lock")); err == nil {
		defer unlock()
	}
	for attempt := 0; ; attempt++ {
		// The user's own fetch may hold the ref, and their gc may take the pack that is arriving.
		err := f.Repo.Fetch(ctx, f.remote, branch, f.Progress)
		if attempt == 4 || !lostARace(err) {
			return err
		}
	}
}

// report turns a failed fetch into a warning, or in strict mode into an error.
func (f fetcher) report(ctx context.Context, branch string, err error) error {
	what := strings.TrimSuffix(f.remote+"/"+branch, "/")
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case f.mode == Strict:
		return fmt.Errorf("%w for %s: %w. Check the remote with: git ls-remote %s", ErrFetch, what, err, f.remote)
	}
	warning := fmt.Sprintf("Could not fetch %s, so the base may be stale (%v).", what, err)
	f.base.Warnings = append(f.base.Warnings, warning)
	return nil
}

// lostARace reports whether a fetch failed as it does beside another fetch, or a gc.
func lostARace(err error) bool {
	failure, ok := errors.AsType[*git.Error](err)
	if !ok || failure.Status != proc.Fail {
		return false
	}
	return regexp.MustCompile(`lock ref|index-pack|necessary objects|nonexistent object`).MatchString(failure.Stderr)
}
