package preserve

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/checkout"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// Request says what to save, and how.
type Request struct {
	Repo     git.Repo
	Config   git.Config
	Checkout *checkout.Checkout
	Run      string
	Task     string
	// Folder is the run's folder, and Spare a folder on another disk, if possible.
	Folder, Spare string
	// Branch is false when a patch is wanted.
	Branch bool
	// Repeat is set when an earlier save may have got some of the way.
	Repeat bool
	// Judge names the result, once it is known what the task did.
	Judge func(Work) Label
}

// Work is what a task did.
type Work struct {
	// Altered are those of Files that the base has.
	Files, Altered []string
	Head           git.Commit
	// Vanished is set when the task deleted its whole worktree.
	Vanished bool
}

// Label is how a result is committed.
type Label struct {
	Passed  bool
	Subject string
}

// Saved is where a result went. It is all empty if the task changed nothing.
type Saved struct {
	Files  []string
	Branch string
	Patch  string
	// Commit is pinned at Ref. Both are empty if the repository took no objects.
	Commit git.Commit
	Ref    git.Ref
	Tree   git.Tree
	// Digest is the same for two results that make the same changes.
	Digest string
	// Extras are the files and refs that hold what the commit cannot.
	Extras []string
	// Ignored are the new ignored paths, which are not saved.
	Ignored           []string
	Notices, Warnings []string
	// Visited are the commits that the task made or checked out.
	Visited []git.Commit
	// NewData is the size of the files that had to be stored.
	NewData int64
	// Changes lets the pool clean the tree without scanning it again.
	Changes scan.Changes
}

// largeResult is the size of new data above which a save warns.
const largeResult = 100 << 20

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
	var err error
	for range attempts {
		s := &saver{Request: r}
		if err = s.save(ctx); err == nil {
			return s.saved, nil
		}
		if r.Checkout.State == "" { // the slot has gone, and with it every other way
			return Saved{}, err
		}
		if _, indexErr := r.Repo.OnTree(r.Checkout.State, r.Checkout.Index()).Entries(ctx); indexErr != nil {
			_ = os.Remove(r.Checkout.Index()) // the next capture makes it anew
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
	if err = s.pinStrays(ctx, k); err != nil || !k.changed() {
		return err
	}
	wantBranch := s.Branch
	commit, err := s.commit(ctx, k, label, &wantBranch)
	if err != nil {
		return err
	}
	if err = s.Repo.Pin(ctx, s.ref("result"), commit, k.head, s.Checkout.Base); err != nil {
		return err
	}
	s.saved.Commit, s.saved.Ref = commit, s.ref("result")
	if wantBranch {
		if err = s.branch(ctx, k, label); err == nil {
			return nil
		}
		s.warn("The branch could not be made (%v).", err)
	}
	if k.tree == "" || s.Checkout.State == "" {
		return nil
	}
	if err = s.patch(ctx, k); errors.Is(err, errTooLarge) {
		s.notice("The result is too large for git apply, so it is kept as a commit in place of a patch.")
	} else if err != nil {
		s.warn("The patch could not be written (%v), so the result is kept as a commit.", err)
	}
	return nil
}

// capture takes the checkout, and puts aside what a commit cannot hold.
func (s *saver) capture(ctx context.Context, repo git.Repo) (*capture, Label, error) {
	k, err := take(ctx, repo, s.Checkout)
	if err != nil {
		return nil, Label{}, err
	}
	if k.vanished {
		s.warn("The whole worktree was deleted, so no files are left to save.")
		if k.head != s.Checkout.Base {
			if k.tree, err = repo.TreeOf(ctx, k.head); err != nil {
				return nil, Label{}, err
			}
			k.diff, _ = repo.Diff(ctx, s.Checkout.Base.Tree(), k.tree)
		}
	}
	s.saved.Files, s.saved.Tree, s.saved.Ignored, s.saved.Changes = git.ChangedPaths(k.diff), k.tree, k.ignored, k.changes
	if s.saved.Visited = k.visited; k.head == s.Checkout.Base {
		s.saved.Digest = Digest(k.diff)
	}
	for _, file := range k.store {
		s.saved.NewData += file.Now.Size
	}
	if s.saved.NewData > largeResult {
		s.warn("The result holds %s of new data, which .git keeps for as long as the run or its branch. "+
			"If that is build output, add it to .gitignore.", text.Bytes(s.saved.NewData))
	}
	if lacksHooks(s.Repo, s.Config, s.Checkout.Dir) && k.committed(ctx) {
		s.warn("The task made commits without your git hooks: core.hooksPath names %s, which the worktree lacks. "+
			"To have them run, add that folder to workspace.copy.", s.Config["core.hookspath"])
	}
	if len(k.special) > 0 {
		s.warn("Git cannot store FIFOs, sockets or devices, so these are left out: %s.", text.List(k.special))
	}
	if err = errors.Join(s.rescue(ctx, slices.Concat(k.nested, k.unstorable)), s.saveSubmodules(ctx, k, "")); err != nil {
		return nil, Label{}, err
	}
	return k, s.Judge(k.work()), nil
}

// Digest is the same for two sets of changes that are the same.
func Digest(changes []git.Change) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", changes)))
}

// rescue copies paths that git refuses into the run's folder.
func (s *saver) rescue(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	dir := filepath.Join(s.Folder, "rescued")
	for _, rel := range paths {
		from := filepath.Join(s.Checkout.Dir, rel)
		disk.MakeAccessible(from)
		if err := disk.CopyTree(ctx, from, filepath.Join(dir, rel), nil); err != nil {
			return err
		}
	}
	s.saved.Extras = append(s.saved.Extras, dir)
	s.notice("A commit cannot hold %s. You will find a copy in %s.", text.List(paths), dir)
	return nil
}

// saveOutsideRepository makes a patch from objects in a folder of its own.
func (s *saver) saveOutsideRepository(ctx context.Context) error {
	objects := filepath.Join(s.Checkout.State, "objects")
	if err := os.MkdirAll(objects, 0o777); err != nil {
		return err
	}
	k, _, err := s.capture(ctx, s.Repo.WritingObjectsTo(objects))
	switch {
	case err != nil:
		return err
	case len(k.strays) > 0 || k.head != s.Checkout.Base:
		return errors.New("a patch cannot hold the task's own commits")
	case k.tree == "":
		return nil
	}
	return s.patch(ctx, k)
}
