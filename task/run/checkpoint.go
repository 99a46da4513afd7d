package run

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/record"
	"devtask/worktree"
	"devtask/worktree/mirror"
)

// stagesStart is how the dependencies were when the first stage began. They are copied
// or installed anew for a resume, which loses what a stage wrote there.
type stagesStart struct {
	moment       scan.Moment
	dependencies []string
}

func (r run) noteStart(tree *worktree.Tree) (stagesStart, error) {
	if len(tree.Caches) == 0 || len(r.plan.Stages()) < 2 {
		return stagesStart{}, nil
	}
	caches, err := tree.PresentCaches()
	if err != nil {
		return stagesStart{}, err
	}
	_, dependencies := r.splitCaches(tree, caches)
	moment, err := scan.Now(tree.State)
	return stagesStart{moment: moment, dependencies: dependencies}, err
}

// holdsFor reports whether no stage has written to the dependencies, or deleted any.
func (s stagesStart) holdsFor(ctx context.Context, tree *worktree.Tree, dependencies []string) bool {
	isGone := func(path string) bool { return !disk.Exists(filepath.Join(tree.Dir, path)) }
	files, err := scan.Below(ctx, tree.Dir, dependencies)
	return err == nil && !scan.WrittenSince(files, s.moment) && !slices.ContainsFunc(s.dependencies, isGone)
}

func (r run) splitCaches(tree *worktree.Tree, caches []string) (builds, dependencies []string) {
	copied := scan.SetOf(tree.Copied)
	for _, cache := range caches {
		if r.isBuildCache(cache) && !copied[cache] {
			builds = append(builds, cache)
		} else {
			dependencies = append(dependencies, cache)
		}
	}
	return builds, dependencies
}

// keepCheckpoint takes a checkpoint, if all that the stages did can be brought back.
// One that cannot be taken only makes a resume go further back.
func (r run) keepCheckpoint(
	ctx context.Context, ready hydrated, start stagesStart, now preserve.Checkpoint, passed []string,
) {
	tree := ready.tree
	builds, dependencies := r.splitCaches(tree, slices.Concat(now.Caches(), tree.CopiedCaches()))
	if !start.holdsFor(ctx, tree, dependencies) {
		return
	}
	seal, err := sealOf(ctx, tree, builds)
	if err != nil {
		return
	}
	commit, index, kept := now.Keep(ctx, r.plan.Ref("checkpoint-"+strconv.Itoa(len(passed))))
	if kept {
		r.noteCheckpoint(&record.Checkpoint{
			Commit: commit, Head: now.Head, Index: index, Passed: passed,
			Conditions: ready.conditions, Programs: r.programsOf(passed),
			Cached: len(builds) > 0, Caches: builds, Seal: seal,
		})
	}
}

func sealOf(ctx context.Context, tree *worktree.Tree, caches []string) (scan.Seal, error) {
	if len(caches) == 0 {
		return scan.Seal{}, nil
	}
	files, err := scan.Below(ctx, tree.Dir, caches)
	if err != nil {
		return scan.Seal{}, err
	}
	moment, err := scan.Now(tree.State)
	return scan.SealOf(files, moment), err
}

func (r run) noteCheckpoint(checkpoint *record.Checkpoint) {
	noteVariables(r.feed.folder(), r.env)
	r.feed.emit(record.Event{Type: record.CheckpointTaken, Checkpoint: checkpoint})
}

func (r run) programsOf(names []string) string {
	named := scan.SetOf(names)
	stages := slices.DeleteFunc(r.plan.Stages(), func(s config.Stage) bool { return !named[s.Name] })
	return programsDigest(namedPrograms(stages, r.env))
}

// restoreCheckpoint brings back the work of the stages that a resume does not repeat.
func (r run) restoreCheckpoint(ctx context.Context, ready hydrated) error {
	earlier := r.plan.Earlier
	checkpoint := earlier.Checkpoint
	if checkpoint == nil {
		return nil
	}
	why := r.changedSinceCheckpoint(ctx, ready)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if why != "" {
		r.feed.notice("Run %s cannot be built on, since %s, so every stage runs again.", earlier.Run, why)
		for _, s := range r.plan.Stages() {
			r.reportStage(r.plan.Describe(s))
		}
		return nil
	}
	if err := ready.repo.Hide(ctx, r.plan.Ref("checkpoint"), checkpoint.Commit); err != nil {
		return fmt.Errorf("the checkpoint of run %s is gone (%w); to start over: devtask retry %[1]s", earlier.Run, err)
	}
	r.noteCheckpoint(checkpoint)
	if artifacts := artifactsIn(earlier.Dir); earlier.Dir != "" && disk.IsDir(artifacts) {
		if err := mirror.CopyTree(ctx, artifacts, artifactsIn(r.feed.folder())); err != nil {
			r.feed.warn("The artifacts of run %s could not be carried over: %v.", earlier.Run, err)
		}
	}
	return ready.tree.Overlay(ctx, checkpoint.Commit, checkpoint.Head, checkpoint.Index)
}

// changedSinceCheckpoint says what has changed, if anything has.
func (r run) changedSinceCheckpoint(ctx context.Context, ready hydrated) string {
	earlier := r.plan.Earlier
	checkpoint := earlier.Checkpoint
	was, now := checkpoint.Conditions, ready.conditions
	switch {
	case checkpoint.Cached && ready.tree.CachesOf != string(earlier.Run):
		return "the caches that it built are gone"
	case !sealHolds(ctx, checkpoint, ready.tree):
		return "the caches were changed after its checkpoint"
	case was == record.Conditions{}: // an earlier devtask noted none
		return ""
	case was.Environment != now.Environment:
		if names := changedVariables(earlier.Dir, r.env); len(names) > 0 {
			return "the environment has changed (" + text.List(names) + ")"
		}
		return "the environment has changed"
	case was.Copies != now.Copies:
		return "a copied file or an input has changed"
	case was.Workspace != now.Workspace:
		return "the workspace or the jail has changed"
	case was.Checkout != now.Checkout:
		return "git's filters or line endings have changed"
	case checkpoint.Programs != r.programsOf(checkpoint.Passed):
		return "a program that it ran has changed"
	}
	return ""
}

func sealHolds(ctx context.Context, checkpoint *record.Checkpoint, tree *worktree.Tree) bool {
	return len(checkpoint.Caches) == 0 || checkpoint.Seal.Intact(ctx, tree.Dir, checkpoint.Caches)
}

// checkRestored refuses to go on if a setup command has undone what the checkpoint holds.
func (r run) checkRestored(ctx context.Context, tree *worktree.Tree) error {
	if restored := r.feed.state().Checkpoint; restored == nil || sealHolds(ctx, restored, tree) {
		return nil
	}
	return record.CodeRefused.Errorf("a setup command rewrote the caches that run %s had built, so its checkpoint "+
		"no longer stands; to start over: devtask retry %[1]s", r.plan.Earlier.Run)
}
