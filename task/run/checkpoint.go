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
	"devtask/task/run/guard"
	"devtask/task/run/inputs"
	"devtask/task/run/outputs"
	"devtask/worktree"
)

// checkpoints saves the worktree between stages, and restores it for a resume.
type checkpoints struct {
	*workspace
	// startedAt and dependencies describe the installed packages when the first stage began. A resume
	// copies or installs them again, which would lose what a stage wrote there.
	startedAt    scan.Moment
	dependencies []string
}

// startCheckpoints is called just before the first stage.
func startCheckpoints(w *workspace) (checkpoints, error) {
	c := checkpoints{workspace: w}
	if len(w.tree.Caches) == 0 || len(w.Plan.Stages()) < 2 {
		return c, nil
	}
	caches, err := w.tree.PresentCaches()
	if err != nil {
		return c, err
	}
	_, c.dependencies = c.splitCaches(caches)
	c.startedAt, err = scan.Now(w.tree.State)
	return c, err
}

// areUntouched reports whether no stage has written to the dependencies, or deleted any.
func (c checkpoints) areUntouched(ctx context.Context, dependencies []string) bool {
	isGone := func(path string) bool { return !disk.Exists(filepath.Join(c.tree.Dir, path)) }
	files, err := scan.Below(ctx, c.tree.Dir, dependencies)
	return err == nil && !scan.WrittenSince(files, c.startedAt) && !slices.ContainsFunc(c.dependencies, isGone)
}

func (c checkpoints) splitCaches(caches []string) (builds, dependencies []string) {
	copied := scan.SetOf(c.tree.Copied)
	for _, cache := range caches {
		if c.isBuildCache(cache) && !copied[cache] {
			builds = append(builds, cache)
		} else {
			dependencies = append(dependencies, cache)
		}
	}
	return builds, dependencies
}

// take takes a checkpoint, if all that the stages did can be restored. If it cannot, a resume just starts
// from an earlier stage.
func (c checkpoints) take(ctx context.Context, now preserve.Checkpoint, passed []string) {
	tree := c.tree
	builds, dependencies := c.splitCaches(slices.Concat(now.Caches(), tree.CopiedCaches()))
	if !c.areUntouched(ctx, dependencies) {
		return
	}
	seal, err := sealOf(ctx, tree, builds)
	if err != nil {
		return
	}
	commit, index, kept := now.Keep(ctx, c.Plan.Ref("checkpoint-"+strconv.Itoa(len(passed))))
	if kept {
		c.announce(&record.Checkpoint{
			Commit: commit, Head: now.Head, Index: index, Passed: passed,
			Conditions: c.conditions, Programs: c.programsOf(passed),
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

func (c checkpoints) announce(checkpoint *record.Checkpoint) {
	inputs.SaveVariables(c.feed.Dir(), c.Env)
	c.feed.Emit(record.Event{Type: record.CheckpointTaken, Checkpoint: checkpoint})
}

func (c checkpoints) programsOf(names []string) string {
	named := scan.SetOf(names)
	stages := slices.DeleteFunc(c.Plan.Stages(), func(s config.Stage) bool { return !named[s.Name] })
	return inputs.ProgramsDigest(inputs.NamedPrograms(stages, c.Env))
}

// restore checks out the work of the stages that a resume does not repeat, or all that an interactive run left.
func (c checkpoints) restore(ctx context.Context) error {
	if err := c.carryOver(ctx); err != nil {
		return err
	}
	if left := c.Plan.Earlier.Left; left != "" {
		// The result of a run that did not pass is one commit on top of the task's own.
		head, _, err := c.repo.Resolve(ctx, string(left)+"^")
		if err != nil {
			return err
		}
		if origin := c.Plan.Earlier.Origin; origin != nil && origin.Commit == head {
			head = c.tree.Base // it has conflict markers, so the result was committed beside it
		}
		return c.tree.Overlay(ctx, left, head, "")
	}
	if checkpoint := c.feed.State().Checkpoint; checkpoint != nil {
		return c.tree.Overlay(ctx, checkpoint.Commit, checkpoint.Head, checkpoint.Index)
	}
	return nil
}

// carryOver makes the earlier run's checkpoint this one's, or else has every stage run again.
func (c checkpoints) carryOver(ctx context.Context) error {
	earlier := c.Plan.Earlier
	checkpoint := earlier.Checkpoint
	if checkpoint == nil {
		return nil
	}
	why := c.whatChanged(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if why != "" {
		c.feed.Notice("Run %s cannot be built on, since %s, so every stage runs again.", earlier.Run, why)
		for _, s := range c.Plan.Stages() {
			c.feed.Emit(record.Event{Type: record.StageChanged, Stage: new(c.Plan.Describe(s))})
		}
		return nil
	}
	if err := c.repo.Hide(ctx, c.Plan.Ref("checkpoint"), checkpoint.Commit); err != nil {
		return fmt.Errorf("the checkpoint of run %s is gone (%w); to start over: devtask retry %[1]s", earlier.Run, err)
	}
	c.announce(checkpoint)
	outputs.CarryArtifacts(ctx, c.feed, earlier.Run, earlier.Dir)
	return nil
}

// whatChanged returns why the checkpoint cannot be used, or "" if it can.
func (c checkpoints) whatChanged(ctx context.Context) string {
	earlier := c.Plan.Earlier
	checkpoint := earlier.Checkpoint
	was, now := checkpoint.Conditions, c.conditions
	switch {
	case checkpoint.Cached && c.tree.CachesOf != string(earlier.Run):
		return "the caches that it built are gone"
	case !sealHolds(ctx, checkpoint, c.tree):
		return "the caches were changed after its checkpoint"
	case was == record.Conditions{}: // an earlier release stored none
		return ""
	case was.Environment != now.Environment:
		if names := inputs.ChangedVariables(earlier.Dir, c.Env); len(names) > 0 {
			return "the environment has changed (" + text.List(names) + ")"
		}
		return "the environment has changed"
	case was.Copies != now.Copies:
		return "a copied file or an input has changed"
	case was.Workspace != now.Workspace:
		return "the workspace or the jail has changed"
	case was.Checkout != now.Checkout:
		return "git's filters or line endings have changed"
	case checkpoint.Programs != c.programsOf(checkpoint.Passed):
		return "a program that it ran has changed"
	}
	return ""
}

func sealHolds(ctx context.Context, checkpoint *record.Checkpoint, tree *worktree.Tree) bool {
	return len(checkpoint.Caches) == 0 || checkpoint.Seal.Intact(ctx, tree.Dir, checkpoint.Caches)
}

// checkRestored refuses to go on if a setup command has undone what the checkpoint holds.
func (c checkpoints) checkRestored(ctx context.Context) error {
	if restored := c.feed.State().Checkpoint; restored == nil || sealHolds(ctx, restored, c.tree) {
		return nil
	}
	return record.CodeRefused.Errorf("a setup command rewrote the caches that run %s had built, so its checkpoint "+
		"no longer stands; to start over: devtask retry %[1]s", c.Plan.Earlier.Run)
}

// betweenStages halts a run that has violated a guard, and otherwise takes a checkpoint.
func (c checkpoints) betweenStages(ctx context.Context, passed []string) *record.Problem {
	gitConfig, _ := c.repo.GitConfig()
	c.tree.Recheck()
	now, err := preserve.TakeCheckpoint(ctx, c.repo.Repo, gitConfig, &c.tree.Checkout)
	switch {
	case err != nil && c.Plan.Guards.ReadOnly && ctx.Err() == nil:
		// The next check might put back what this one changed.
		return record.CodeRefused.Errorf("the worktree cannot be read, so what the checks ran on is not known: %v", err)
	case err != nil:
		return nil //nolint:nilerr // the save judges the tree again
	}
	rules := guard.JudgeIn(c.tree, c.repo, c.Plan.Place.Folder, c.Plan.Guards)
	if problem := rules.Violation(ctx, now.Work); problem != nil {
		return problem
	}
	if c.Plan.Repeatable() {
		c.take(ctx, now, passed)
	}
	return nil
}
