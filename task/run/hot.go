package run

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/preserve"
	"devtask/sync/watch"
	"devtask/task/record"
	"devtask/task/run/runstate"
	"devtask/worktree/checkout"
	"devtask/worktree/deps"
	"devtask/worktree/hot"
)

// saveFollower copies the user's saves into the mirror of a hot run.
type saveFollower struct {
	*workspace
	work   *checkout.Work
	saves  *watch.Saves
	copier *hot.Copier
	// seen are the checkout's files as of the last copy. Failed are the saves to try again with the next one.
	seen   watch.Files
	failed []hot.Save
}

// followSaves brings a hot run's mirror up to date, and keeps it so until stop is called.
func (w *workspace) followSaves(ctx context.Context, work *checkout.Work) (stop func(), err error) {
	if !w.Plan.Base.Hot {
		return func() {}, nil
	}
	f := &saveFollower{workspace: w, work: work}
	source, err := w.repo.SnapshotSource()
	if err == nil {
		overwritten := filepath.Join(w.feed.Dir(), preserve.OverwrittenName)
		f.copier, err = hot.NewCopier(&w.tree.Checkout, overwritten, w.Plan.Tree.MirrorLimit)
	}
	if err == nil {
		scope := watch.Scope{Except: w.Plan.Outputs.Dir, Included: w.Plan.Tree.Dotenv, WithDotenv: true}
		f.saves, err = watch.Start(ctx, source, w.Project.Env, scope)
	}
	if err != nil {
		return nil, record.CodeSetupFailed.Errorf(
			"cannot watch your files: %v. To run on a copy that stays as it is: --hot=false", err)
	}
	f.seen = f.saves.Seen()
	f.copy(ctx, f.savedSinceSnapshot(), f.seen)

	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if failure := runstate.Catch(func() error { return f.follow(ctx) }); ctx.Err() == nil {
			w.feed.Warn("Your saves no longer reach the task: %v. Start it again.", failure)
		}
	}()
	return func() { cancel(); <-done; f.saves.Close() }, nil
}

func (f *saveFollower) follow(ctx context.Context) error {
	for {
		if err := f.saves.Next(ctx); err != nil {
			return err
		}
		if err := f.saves.Err(); err != nil {
			f.feed.Warn("Your saves will not reach the task until git can read your checkout again: %v.", err)
			continue
		}
		now := f.saves.Seen()
		f.copy(ctx, f.relative(now.Unlike(f.seen)), now)
		f.seen = now
	}
}

// relative returns those of some full paths that are in the checkout, as paths from its top.
func (f *saveFollower) relative(paths []string) (inside []string) {
	for _, path := range paths {
		if rel, err := filepath.Rel(f.work.Root, path); err == nil && filepath.IsLocal(rel) {
			inside = append(inside, rel)
		}
	}
	return inside
}

// savedSinceSnapshot lists the paths that may have changed before watching began.
func (f *saveFollower) savedSinceSnapshot() (paths []string) {
	work, unlike := f.work, scan.SetOf(f.work.Unlike)
	present := f.relative(f.seen.Unlike(watch.Files{}))
	for _, rel := range present {
		now := scan.Lstat(filepath.Join(work.Root, rel))
		// The files of a renamed directory keep their change times.
		was := work.Files.Find(rel)
		isMoved := was != nil && was.Stat != now || !disk.Exists(filepath.Join(f.tree.Dir, rel))
		if now.CTime >= work.Began || isMoved || unlike.Covers(rel) {
			paths = append(paths, rel)
		}
	}
	isPresent := scan.SetOf(present)
	isOther := func(rel string) bool { return !deps.IsDotenv(filepath.Base(rel)) }
	dotenv := slices.DeleteFunc(slices.Clone(work.Ignored), isOther)
	for _, rel := range append(checkedOutFiles(&f.tree.Checkout, "."), dotenv...) {
		if !isPresent[rel] && !scan.Lstat(filepath.Join(work.Root, rel)).Storable() {
			paths = append(paths, rel)
		}
	}
	return paths
}

// checkedOutFiles lists the files that git wrote in a checkout and its submodules, as paths below dir.
func checkedOutFiles(c *checkout.Checkout, dir string) (paths []string) {
	if manifest, err := c.LoadManifest(); err == nil {
		for _, rel := range manifest.Select(func(n *scan.Node) bool { return n.Storable() && n.Name != ".git" }) {
			paths = append(paths, scan.Join(dir, rel))
		}
	}
	for i := range c.Submodules {
		paths = append(paths, checkedOutFiles(&c.Submodules[i].Checkout, scan.Join(dir, c.Submodules[i].Path))...)
	}
	return paths
}

// copy copies some paths, given the files that git sees now.
func (f *saveFollower) copy(ctx context.Context, paths []string, now watch.Files) {
	workspace := f.Plan.Provided.Workspace
	isLeftOut := treeMaker{Inputs: f.Inputs}.matcher(slices.Concat(workspace.Exclude, workspace.Share))
	statusNow, statusBefore := now.Statuses(), f.seen.Statuses()
	submodules, mirrored := f.tree.SubmodulePaths(), scan.SetOf(f.tree.Mirrored)
	due := map[string]hot.Save{}
	for _, save := range f.failed {
		due[save.Path] = save
	}
	for _, rel := range paths {
		full := filepath.Join(f.work.Root, rel)
		status := statusNow(full)
		if !disk.Exists(full) {
			status = statusBefore(full)
		}
		if status.IsIgnored && isLeftOut != nil && isLeftOut(rel) {
			continue
		}
		isForeign := status.IsIgnored || mirrored.Covers(rel) || status.InSubmodule || submodules.Covers(rel)
		due[rel] = hot.Save{Path: rel, IsTracked: status.IsTracked, InSnapshot: !isForeign}
	}
	saves := make([]hot.Save, 0, len(due))
	for _, rel := range slices.Sorted(maps.Keys(due)) {
		saves = append(saves, due[rel])
	}
	failed, err := f.copier.Copy(ctx, saves)
	// A file that vanished while it was read is part of a save that is still going on.
	isNewFailure := slices.ContainsFunc(failed, func(save hot.Save) bool {
		return !slices.Contains(f.failed, save) && disk.Exists(filepath.Join(f.work.Root, save.Path))
	})
	if f.failed = failed; isNewFailure && ctx.Err() == nil {
		f.feed.Warn("A save did not reach the task (%v). It is tried again with your next one.", err)
	}
}
