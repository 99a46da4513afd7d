package run

import (
	"context"
	"errors"
	"path/filepath"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run/inputs"
	"devtask/task/run/runstate"
	"devtask/task/stage"
)

// setup is a command that prepares a worktree.
type setup struct {
	stage config.Stage
	// key has globs, relative to the root of the tree, for the files that it depends on. With none, it always runs.
	key []string
	// runtime is a program that it depends on without naming it.
	runtime string
	// automatic is set for an install that devtask starts by itself.
	automatic bool
	// optional is set if the stages may not need it. installDirs are the directories that it creates.
	optional    bool
	installDirs []string
}

// setupRunner runs the setup commands of a workspace.
type setupRunner struct {
	*workspace
	host *host
}

// runAll restores the host's variables afterwards. They must be worked out again for the stages, since a
// setup command may create the environment that those use.
func (sr setupRunner) runAll(ctx context.Context) error {
	h := sr.host
	env, given := h.Env, h.Given
	defer func() { h.Env, h.Given = env, given }()
	for _, s := range sr.setups {
		h.Env, h.Given = env, given
		if _, err := sr.adapt(h, []config.Stage{s.stage}); err != nil {
			return err
		}
		if err := sr.runOne(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (sr setupRunner) runOne(ctx context.Context, s setup) error {
	tree, name := sr.tree, s.stage.Name
	described := stage.Describe(s.stage, sr.Plan.Limits, nil)
	definition := plan.Hash([]string{
		described.Definition,
		plan.Hash(sr.conditions),
		inputs.ProgramsDigest(inputs.NamedPrograms([]config.Stage{s.stage, {Run: s.runtime}}, sr.Env)),
		sr.scriptsDigest(ctx, s.stage),
	})
	stamp, err := tree.SetupKey(ctx, definition, s.key)
	if err != nil {
		return record.Classify(err, record.CodeSetupFailed)
	}
	keyed := len(s.key) > 0
	if keyed && tree.SetupIsCurrent(ctx, name, stamp) {
		described.Status = record.Skipped
		described.Reason = "its key files have not changed"
		sr.report(described)
		return nil
	}

	var given proc.Env
	if s.automatic {
		if given, err = tree.OwnGlobalConfig(); err != nil {
			return err
		}
	}
	err = sr.start(ctx, s, given)
	if tree.Recheck(); s.automatic && !tree.Lost {
		tree.RecordGitDigests() // an installer's changes to the config and hooks are not blamed on the task
	}
	if _, failed := errors.AsType[runstate.Stopped](err); failed && s.optional && ctx.Err() == nil {
		sr.feed.Warn("%s did not pass, so this run has no %s. To see why: devtask logs %s",
			name, text.List(s.installDirs), sr.Plan.ID)
		return tree.Discard(s.installDirs)
	}
	if err == nil && keyed {
		tree.SetupPassed(ctx, name, stamp, s.key)
	}
	return err
}

func (sr setupRunner) start(ctx context.Context, s setup, given proc.Env) error {
	h := sr.host
	usual := h.Given
	h.Given = usual.With(given...)
	defer func() { h.Given = usual }()
	s.stage.Args = []string{} // the call's arguments are for the task
	report := func(state record.Stage) {
		if s.optional && state.Failed() && ctx.Err() == nil {
			state.Status, state.Category, state.Code = record.Skipped, "", ""
			state.Reason = "it did not pass, and no stage starts in its folder"
		}
		sr.report(state)
	}
	if !h.RunGraph(ctx, stage.Graph{Stages: []config.Stage{s.stage}, Report: report, Adapt: h.starter.adaptSetup}) {
		return runstate.Stopped{}
	}
	return nil
}

func (sr setupRunner) report(state record.Stage) {
	if state.Status == record.Fail {
		state.Category = record.CategorySetup
	}
	sr.host.report(record.SetupChanged, state)
}

// scriptsDigest digests the files of the tree that a stage names, apart from caches.
func (sr setupRunner) scriptsDigest(ctx context.Context, s config.Stage) string {
	tree := sr.tree
	var scripts []string
	for _, word := range inputs.WordsOf(s, sr.Env) {
		path := filepath.Join(sr.Plan.Place.Folder, s.Dir, word)
		if !filepath.IsLocal(path) || filepath.IsAbs(word) || config.Matches(tree.Caches, path) {
			continue
		}
		if content, err := disk.DigestContext(ctx, filepath.Join(tree.Dir, path)); err == nil {
			scripts = append(scripts, word+content)
		}
	}
	return plan.Hash(scripts)
}
