package preserve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"devtask/internal/git"
)

type saver struct {
	Request
	saved Saved
}

func (s *saver) ref(name string) git.Ref { return git.RunRef(s.Run, name) }

func (s *saver) notice(format string, args ...any) {
	s.saved.Notices = append(s.saved.Notices, fmt.Sprintf(format, args...))
}

func (s *saver) warn(format string, args ...any) {
	s.saved.Warnings = append(s.saved.Warnings, fmt.Sprintf(format, args...))
}

// Save keeps what is in a checkout, in the first of these ways that works: a
// branch, a patch, a pinned commit, a patch made without writing to the
// repository. It may be repeated, and makes no second branch. After an error
// the checkout must be kept.
func Save(ctx context.Context, r Request) (Saved, error) {
	r.Repo = r.Repo.Guarded(r.Config, r.Checkout.Jail).Durable()
	// A concurrent `git gc --prune=now` takes objects that nothing refers to yet.
	const attempts = 5
	r, err := r.withSaves(ctx)
	if err != nil {
		return Saved{}, err
	}
	for range attempts {
		s := &saver{Request: r}
		if err = s.save(ctx); err == nil {
			return s.saved, nil
		}
		if r.Checkout.State == "" { // the slot has gone, and with it every other way
			return Saved{}, err
		}
	}
	s := &saver{Request: r}
	if lastErr := s.saveOutsideRepository(ctx); lastErr != nil {
		if lastErr.Error() == err.Error() {
			return Saved{}, err
		}
		return Saved{}, fmt.Errorf("%w; then, for a patch: %w", err, lastErr)
	}
	s.warn("No commit could be made (%v), so the result is a patch.", err)
	return s.saved, nil
}

func (s *saver) save(ctx context.Context) error {
	k, label, err := s.capture(ctx, s.Repo)
	if err != nil {
		return err
	}
	if err = errors.Join(s.keepRefs(ctx, k), s.keepShallow(ctx, k)); err != nil {
		return err
	}
	s.noteDropped(ctx, k)
	if err = s.keep(ctx, k, label); err != nil {
		return err
	}
	if err = s.packUnreferenced(ctx, k); len(s.saved.Refs) > 0 {
		return err
	}
	return nil // the commit is pinned, and has a patch
}

// keep commits a capture, and makes its branch or its patch.
func (s *saver) keep(ctx context.Context, k *capture, label Label) error {
	err := s.pinAbandoned(ctx, k)
	if err != nil || !k.changed() {
		return err
	}
	wantBranch := s.Branch
	commit, err := s.commit(ctx, k, label, &wantBranch)
	if err != nil {
		return err
	}
	if err = s.Repo.Hiding(s.Checkout.Snapshot).Pin(ctx, s.ref("result"), commit, k.head, s.Checkout.Base); err != nil {
		return err
	}
	s.saved.Commit = commit
	if !s.Checkout.Snapshot {
		s.saved.Ref = s.ref("result")
	}
	if wantBranch {
		if err = s.branch(ctx, k, label); err == nil {
			return nil
		}
		s.warn("The branch could not be made (%v).", err)
	}
	if len(s.saved.Whole) == 0 || s.Checkout.State == "" || s.CommitOnly {
		return nil
	}
	err = s.patch(ctx, k)
	if errors.Is(err, errTooLarge) {
		s.notice("The result is too large for git apply, so it is kept as a commit in place of a patch.")
	} else if err != nil {
		s.warn("The patch could not be written (%v), so the result is kept as a commit.", err)
	}
	return nil
}

// saveOutsideRepository makes a patch from objects in a directory of its own.
func (s *saver) saveOutsideRepository(ctx context.Context) error {
	objects := filepath.Join(s.Checkout.State, "objects")
	if err := os.MkdirAll(objects, 0o777); err != nil {
		return err
	}
	k, _, err := s.capture(ctx, s.Repo.WritingObjectsTo(objects))
	switch {
	case err != nil:
		return err
	case len(k.abandoned)+len(k.newRefs)+len(k.shallow) > 0 || k.head != s.Checkout.Base:
		return errors.New("a patch cannot hold the task's own commits")
	case len(s.saved.Whole) == 0:
		return nil
	}
	return s.patch(ctx, k)
}

// RemoteResult is what a task did on another machine. Its objects are in the repository.
type RemoteResult struct {
	// Head is the last of the task's own commits, or else the base.
	Head git.Commit
	// Files is a commit that has the files as the task left them.
	Files git.Commit
}

// Receive is Save for a remote result, which is committed, named and checked like a local one. Of the
// request's Checkout it needs only the Base, and an empty directory as State.
func Receive(ctx context.Context, r Request, a RemoteResult) (Saved, error) {
	r.Repo = r.Repo.Guarded(r.Config, r.Checkout.Jail).Durable()
	s := &saver{Request: r}
	k := &capture{repo: r.Repo, checkout: r.Checkout, history: history{head: a.Head, taskHead: a.Head}}
	var err error
	if a.Files != r.Checkout.Base {
		k.diff, err = r.Repo.Diff(ctx, r.Checkout.Base.Tree(), a.Files.Tree())
		if len(k.diff) > 0 {
			k.tree, err = r.Repo.TreeOf(ctx, a.Files)
		}
	}
	if err == nil {
		err = s.describe(ctx, k)
	}
	if err == nil {
		err = s.keep(ctx, k, s.Judge(k.work()))
	}
	return s.saved, err
}
