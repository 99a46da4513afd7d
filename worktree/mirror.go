package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/hot"
	"devtask/worktree/mirror"
)

// Mirror is the ignored part of the tree, and nil if the tree is a clean one.
func (t *Tree) Mirror() *mirror.Mirror { return t.mirror }

// Changes lists what the task did to ignored files. Made are the new ignored paths, and changed the
// files of its result.
func (t *Tree) Changes(made, caches, changed []string, checkout string) (mirror.Changes, error) {
	if !t.IsMirror {
		outputs, err := mirror.NewFiles(t.Dir, checkout, append(made, t.changedCopies()...), t.Began)
		return mirror.Changes{Outputs: outputs}, err
	}
	if t.mirror == nil { // its owner has died
		t.mirror = mirror.Recover(t.Dir, t.State, checkout, t.Mirrored, t.IsCache)
	}
	saves, err := hot.Load(&t.Checkout)
	if err != nil {
		return mirror.Changes{}, err
	}
	saved := saves.Paths()
	if slices.ContainsFunc(slices.Concat(changed, saved), t.SubmodulePaths().Covers) {
		// Their files will be the checkout's again, and must then look newer than what was built from these.
		if mirror.ForgetCopies(t.State) != nil {
			t.DisableCaching()
		}
	}
	changes, err := t.mirror.Changes(slices.Concat(made, caches), t.Began)
	t.mirror.AddBuildState(&changes, len(changed) > 0)
	if len(saved) > 0 {
		// Nothing tells from which of the saves a file was built, so no later run may get it.
		t.mirror.DisablePublishing()
		if changes.HasBuilds() {
			t.DisableCaching()
		}
		isCopy := func(o mirror.Output) bool { return saves.HasUsersVersion(o.Path) }
		changes.Outputs = slices.DeleteFunc(changes.Outputs, isCopy)
	}
	t.mirror.CompareWithCheckout(changes.Outputs, checkout)
	return changes, err
}

// changedCopies lists the copied files that the task may have written to.
func (t *Tree) changedCopies() []string {
	if t.CopiedStamp() == t.CopiedWas {
		return nil
	}
	files, _ := t.CopiedFiles() // what cannot be listed is a copy as far as is known
	return scan.Paths(slices.DeleteFunc(files, func(e scan.Entry) bool {
		return e.Now.CTime < t.CopiedUntil || !e.Now.IsRegular()
	}))
}

// source is what a mirror copies.
func (s Spec) source() mirror.Source {
	source := *s.Mirror
	source.Journal, source.Rules = s.Journal, fmt.Sprintf("%s %q", source.Rules, s.Caches)
	return source
}

// startListing lists the user's ignored files while the tracked ones are checked out.
func startListing(
	ctx context.Context, list func(context.Context) (*mirror.Listing, error),
) (wait func() (*mirror.Listing, error)) {
	wait = sync.OnceValues(func() (*mirror.Listing, error) { return list(ctx) })
	go wait() //nolint:errcheck // whoever waits gets the same error
	return wait
}

// withGracePeriod returns a context that is cancelled a second after ctx. That is usually enough to finish
// updating a cached mirror, which would otherwise have to be copied again.
func withGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = time.Second
	late, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { cancel(context.Cause(ctx)) }) })
	return late, func() { stop(); cancel(nil) }
}

// ErrStaleSnapshot is the Refusal of a mirror whose snapshot has missed a write through a hard link among the
// ignored files. No journal watches those.
var ErrStaleSnapshot = errors.New("a file has changed since the snapshot of your work")

// fillMirror makes a checkout of the snapshot a mirror. Listing is nil if none has been started.
func (t *Tree) fillMirror(ctx context.Context, listing func() (*mirror.Listing, error)) error {
	if listing == nil {
		listing = startListing(ctx, t.mirror.Lister(t.spec.source()))
	}
	match, err := t.matchCheckout(ctx)
	if err != nil {
		return err
	}
	update := mirror.Update{
		Run: t.spec.Run, Listing: listing, Tracked: t.manifest, Backdated: match.times.Backdated, Area: t.slot.area,
	}
	for _, sub := range t.submodules {
		update.Tracked = mirror.Graft(update.Tracked, sub.path, sub.manifest)
	}
	update.Run.Began, update.Run.Cache = t.Began, mirror.CacheOf(t.slot.area, t.Origin, t.Jail)
	update.Run.IgnoreRules = t.spec.ignoreRules(match.originals)
	update.Run.Unignored = func(paths []string) []string {
		ignored, ignoredErr := t.top().view().Ignored(ctx, paths)
		return slices.DeleteFunc(paths, func(path string) bool {
			return ignoredErr == nil && ignored[path] || t.IsProduct(path) || t.SubmodulePaths().Covers(path)
		})
	}
	if found, _ := listing(); t.spec.Work.TrustsJournal && found.HasWrittenHardLink(t.spec.Work.Files) {
		err = ErrStaleSnapshot
	} else {
		t.Notices, err = t.mirror.Sync(ctx, update)
	}
	isRefused := errors.Is(err, ErrStaleSnapshot) ||
		errors.As(err, new(*mirror.OlderCopyError)) || errors.As(err, new(*mirror.RefusalError))
	_, cutShort := listing()
	isInterrupted := t.IsReused && err != nil && cmp.Or(cutShort, ctx.Err()) != nil
	if (isRefused || isInterrupted) && !t.mirror.IsHalfDone() {
		t.Refusal, t.indexStale = err, true
		return errors.Join(t.manifest.Save(t.Manifest()), t.updateIndex(context.WithoutCancel(ctx), match.replaced))
	}
	if err != nil {
		return err
	}
	t.Mirrored, t.Earlier = slices.Clone(t.mirror.Entries()), t.mirror.Earlier()
	t.HasUnhashedInputs = t.mirror.HasShared()
	t.makeEmptyDirs(".", t.manifest, t.spec.Work.Files)
	retimed, err := match.times.Finish(t.mirror)
	if err == nil && t.spec.Run.AppliesPrograms {
		err = t.mirror.OutdatePrograms()
	}
	if err != nil {
		return err
	}
	return t.recordMirror(ctx, append(retimed, match.replaced...))
}

// recordMirror stores the state of a mirror whose tracked files have changed at some paths, and gives the task the
// user's index.
func (t *Tree) recordMirror(ctx context.Context, changed []string) (err error) {
	var later errgroup.Group
	defer func() { err = errors.Join(err, later.Wait()) }()
	later.Go(t.mirror.Save)
	later.Go(func() error { return t.recordSubmodules(ctx) })
	if len(changed) > 0 || t.manifestUnsaved {
		later.Go(func() error { return t.manifest.Save(t.Manifest()) })
	}
	if err = t.updateIndex(ctx, changed); err != nil {
		return err
	}
	return t.copyIndex(ctx)
}

// ignoreRules digests the identities of a checkout's .gitignore files and of the ignore files outside it.
func (s Spec) ignoreRules(originals *scan.Node) string {
	sum := sha256.New()
	for _, file := range []string{filepath.Join(s.Repo.Common, "info", "exclude"), s.GlobalIgnores} {
		_, _ = fmt.Fprintln(sum, scan.Lstat(disk.Resolve(file)))
	}
	for _, file := range originals.Select(func(n *scan.Node) bool { return n.Name == ".gitignore" }) {
		_, _ = fmt.Fprintln(sum, file, originals.Find(file).Stat)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
