package runner

import (
	"context"
	"path/filepath"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/task/internal/fault"
	"devtask/task/internal/plan"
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
}

func (r run) declaredSetups() []setup {
	var setups []setup
	for _, declared := range r.plan.Setups() {
		setups = append(setups, setup{stage: declared.Stage, key: r.rooted(declared.Key)})
	}
	return setups
}

func (r run) runSetup(ctx context.Context, h *host, ready hydrated, s setup) error {
	tree, name := ready.tree, s.stage.Name
	described := stage.Describe(s.stage, r.plan.Limits.Settings(), nil)
	definition := plan.Hash([]string{
		described.Definition,
		plan.Hash(ready.conditions),
		programsDigest([]config.Stage{s.stage, {Run: s.runtime}}, r.env),
		r.scriptsDigest(tree, s.stage),
	})
	stamp, err := tree.SetupKey(definition, s.key)
	if err != nil {
		return fault.Classify(err, record.CodeSetupFailed)
	}
	keyed := len(s.key) > 0
	if keyed && tree.SetupIsCurrent(name, stamp) {
		described.Status = record.Skipped
		described.Reason = "its key files have not changed"
		r.reportSetup(described)
		return nil
	}

	start := func(given proc.Env) error { return r.startSetup(ctx, h, s.stage, given) }
	if s.unasked {
		err = tree.Apart(ctx, start)
	} else {
		err = start(nil)
	}
	if err == nil && keyed {
		tree.SetupPassed(name, stamp, s.key)
	}
	return err
}

func (r run) startSetup(ctx context.Context, h *host, s config.Stage, given proc.Env) error {
	usual := h.Given
	h.Given = usual.With(given...)
	defer func() { h.Given = usual }()
	s.Args = []string{} // the call's arguments are for the task
	if !h.RunGraph(ctx, stage.Graph{Stages: []config.Stage{s}, Report: r.reportSetup}) {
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
func (r run) scriptsDigest(tree *worktree.Tree, s config.Stage) string {
	var scripts []string
	for _, word := range wordsOf(s, r.env) {
		path := filepath.Join(r.plan.Place.Folder, s.Dir, word)
		if !filepath.IsLocal(path) || filepath.IsAbs(word) || config.Matches(tree.Caches, path) {
			continue
		}
		if content, err := disk.Digest(filepath.Join(tree.Dir, path)); err == nil {
			scripts = append(scripts, word+content)
		}
	}
	return plan.Hash(scripts)
}
