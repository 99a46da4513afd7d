package task

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/record"
	"devtask/task/stage"
)

// keepCheckpoint takes a checkpoint, if all that the stages did can be brought back.
// One that cannot be taken only makes a resume go further back.
func (r *run) keepCheckpoint(ctx context.Context, now preserve.Checkpoint, passed []string) {
	checkpoint := record.Checkpoint{Head: now.Head, Passed: passed, Conditions: r.madeUnder}
	checkpoint.Programs = r.programsOf(passed)
	builds, dependencies := r.splitCaches(slices.Concat(now.Caches(), r.tree.CopiedCaches()))
	// Dependencies are copied or installed anew, which loses what a stage wrote there.
	installed, err := scan.Below(r.tree.Dir, dependencies)
	if err != nil || scan.WrittenSince(installed, r.stagesBegan) || !r.allExist(r.dependencies) {
		return
	}
	if len(builds) > 0 {
		built, listErr := scan.Below(r.tree.Dir, builds)
		moment, clockErr := scan.Now(r.tree.State)
		if listErr != nil || clockErr != nil {
			return
		}
		checkpoint.Cached, checkpoint.Caches, checkpoint.Seal = true, builds, scan.SealOf(built, moment)
	}
	var kept bool
	checkpoint.Commit, checkpoint.Index, kept = now.Keep(ctx, r.ref("checkpoint-"+strconv.Itoa(len(passed))))
	if kept {
		noteVariables(r.state().Dir, r.baseEnv())
		r.emit(record.Event{Type: record.CheckpointTaken, Checkpoint: &checkpoint})
	}
}

func (r *run) allExist(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return !disk.Exists(filepath.Join(r.tree.Dir, path)) })
}

// splitCaches tells the folders of workspace.cache from those of setup commands.
func (r *run) splitCaches(caches []string) (builds, dependencies []string) {
	globs, copied := config.Rooted(r.site.folder, r.workspace().Cache), scan.SetOf(r.tree.Copied)
	for _, cache := range caches {
		if config.Matches(globs, cache) && !copied[cache] {
			builds = append(builds, cache)
		} else {
			dependencies = append(dependencies, cache)
		}
	}
	return builds, dependencies
}

func (r *run) programsOf(names []string) string {
	named := scan.SetOf(names)
	return programsDigest(slices.DeleteFunc(r.Stages(), func(s config.Stage) bool { return !named[s.Name] }), r.baseEnv())
}

// noteStart marks the moment from which a write to the dependencies is a stage's.
func (r *run) noteStart() (err error) {
	if r.tree == nil || len(r.tree.Caches) == 0 || len(r.Stages()) < 2 {
		return nil
	}
	caches, err := r.tree.PresentCaches()
	if err != nil {
		return err
	}
	_, r.dependencies = r.splitCaches(caches)
	r.stagesBegan, err = scan.Now(r.tree.State)
	return err
}

// whyNotResumed says what has changed since the checkpoint, if anything has.
func (r *run) whyNotResumed(checkpoint *record.Checkpoint) string {
	was, now := checkpoint.Conditions, r.madeUnder
	switch {
	case checkpoint.Cached && r.tree.CachesOf != string(r.resumed.ID):
		return "the caches that it built are gone"
	case checkpoint.Caches != nil && !checkpoint.Seal.Holds(r.tree.Dir, checkpoint.Caches):
		return "the caches were changed after its checkpoint"
	case was == record.Conditions{}: // an earlier devtask noted none
		return ""
	case was.Environment != now.Environment:
		names := changedVariables(r.resumed.Dir, r.baseEnv())
		return strings.TrimSuffix("the environment has changed ("+text.List(names)+")", " ()")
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

func (r *run) restoreCheckpoint(ctx context.Context) error {
	if r.resumed == nil || r.resumed.Checkpoint == nil {
		return nil
	}
	checkpoint := r.resumed.Checkpoint
	if why := r.whyNotResumed(checkpoint); why != "" {
		r.notice("Run %s cannot be built on, since %s, so every stage runs again.", r.resumed.ID, why)
		for _, s := range r.Stages() {
			r.reporter(record.StageChanged)(stage.Describe(s, r.Settings, r.Record.Call.Args))
		}
		return nil
	}
	if err := r.site.repo.SetRef(ctx, r.ref("checkpoint"), checkpoint.Commit); err != nil {
		return fmt.Errorf("the checkpoint of run %s is gone (%w); to start over: devtask retry %s", r.resumed.ID, err, r.resumed.ID)
	}
	noteVariables(r.state().Dir, r.baseEnv())
	r.emit(record.Event{Type: record.CheckpointTaken, Checkpoint: checkpoint})
	if earlier := filepath.Join(r.resumed.Dir, "artifacts"); disk.IsDir(earlier) {
		if err := disk.CopyTree(ctx, earlier, filepath.Join(r.state().Dir, "artifacts"), nil); err != nil {
			r.warn("The artifacts of run %s could not be carried over: %v.", r.resumed.ID, err)
		}
	}
	return r.tree.Overlay(ctx, checkpoint.Commit, checkpoint.Head, checkpoint.Index)
}

// checkRestored refuses to go on if a setup command has undone what the checkpoint holds.
func (r *run) checkRestored() error {
	checkpoint := r.state().Checkpoint
	if checkpoint == nil || checkpoint.Caches == nil || checkpoint.Seal.Holds(r.tree.Dir, checkpoint.Caches) {
		return nil
	}
	return record.CodeRefused.Errorf("a setup command rewrote the caches that run %s had built, so its checkpoint "+
		"no longer stands; to start over: devtask retry %s", r.resumed.ID, r.resumed.ID)
}
