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
	"devtask/task/stage"
	"devtask/worktree"
)

// setup is a command that prepares a worktree.
type setup struct {
	stage config.Stage
	// key are globs from the top of the tree. With none, it always runs.
	key []string
	// runtime is a program that it depends on without naming it.
	runtime string
	// unasked is set for an install that devtask starts by itself.
	unasked bool
	// optional is set for one that the stages may not need, and fills are the folders that it makes.
	optional bool
	fills    []string
}

func (r run) declaredSetups() []setup {
	var setups []setup
	for _, declared := range r.plan.Setups() {
		setups = append(setups, setup{stage: declared.Stage, key: r.rooted(declared.Key)})
	}
	return setups
}

// runSetups leaves the host's variables as they were: a setup command may make the very
// environment that the stages should use.
func (r run) runSetups(ctx context.Context, h *host, ready hydrated) error {
	env, given := h.Env, h.Given
	defer func() { h.Env, h.Given = env, given }()
	for _, s := range ready.setups {
		h.Env, h.Given = env, given
		if _, err := r.adapt(h, ready, []config.Stage{s.stage}); err != nil {
			return err
		}
		if err := r.runSetup(ctx, h, ready, s); err != nil {
			return err
		}
	}
	return nil
}

func (r run) runSetup(ctx context.Context, h *host, ready hydrated, s setup) error {
	tree, name := ready.tree, s.stage.Name
	described := stage.Describe(s.stage, r.plan.Limits, nil)
	definition := plan.Hash([]string{
		described.Definition,
		plan.Hash(ready.conditions),
		programsDigest(namedPrograms([]config.Stage{s.stage, {Run: s.runtime}}, r.env)),
		r.scriptsDigest(ctx, tree, s.stage),
	})
	stamp, err := tree.SetupKey(ctx, definition, s.key)
	if err != nil {
		return record.Classify(err, record.CodeSetupFailed)
	}
	keyed := len(s.key) > 0
	if keyed && tree.SetupIsCurrent(ctx, name, stamp) {
		described.Status = record.Skipped
		described.Reason = "its key files have not changed"
		r.reportSetup(described)
		return nil
	}

	var given proc.Env
	if s.unasked {
		if given, err = tree.OwnGlobalConfig(); err != nil {
			return err
		}
	}
	err = r.startSetup(ctx, h, s, given)
	if tree.Recheck(); s.unasked && !tree.Lost {
		tree.RecordGitDigests() // what an installer does to the config and the hooks is not the task's doing
	}
	if _, failed := errors.AsType[stopped](err); failed && s.optional && ctx.Err() == nil {
		r.feed.warn("%s did not pass, so this run has no %s. To see why: devtask logs %s",
			name, text.List(s.fills), r.plan.ID)
		return tree.Discard(s.fills)
	}
	if err == nil && keyed {
		tree.SetupPassed(ctx, name, stamp, s.key)
	}
	return err
}

func (r run) startSetup(ctx context.Context, h *host, s setup, given proc.Env) error {
	usual := h.Given
	h.Given = usual.With(given...)
	defer func() { h.Given = usual }()
	s.stage.Args = []string{} // the call's arguments are for the task
	report := func(state record.Stage) {
		if s.optional && state.Failed() && ctx.Err() == nil {
			state.Status, state.Category, state.Code = record.Skipped, "", ""
			state.Reason = "it did not pass, and no stage starts in its folder"
		}
		r.reportSetup(state)
	}
	if !h.RunGraph(ctx, stage.Graph{Stages: []config.Stage{s.stage}, Report: report}) {
		return stopped{}
	}
	return nil
}

func (r run) reportSetup(state record.Stage) {
	if state.Status == record.Fail {
		state.Category = record.CategorySetup
	}
	r.feed.emit(record.Event{Type: record.SetupChanged, Stage: &state})
	r.hintAtJail(state)
}

// scriptsDigest changes with the files of the tree, caches apart, that a stage names.
func (r run) scriptsDigest(ctx context.Context, tree *worktree.Tree, s config.Stage) string {
	var scripts []string
	for _, word := range wordsOf(s, r.env) {
		path := filepath.Join(r.plan.Place.Folder, s.Dir, word)
		if !filepath.IsLocal(path) || filepath.IsAbs(word) || config.Matches(tree.Caches, path) {
			continue
		}
		if content, err := disk.DigestContext(ctx, filepath.Join(tree.Dir, path)); err == nil {
			scripts = append(scripts, word+content)
		}
	}
	return plan.Hash(scripts)
}
