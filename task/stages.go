package task

import (
	"context"
	"errors"
	"regexp"

	"devtask/config"
	"devtask/internal/crash"
	"devtask/internal/proc"
	"devtask/preserve"
	"devtask/task/record"
	"devtask/task/stage"
)

// errStopped means that the stages' own records, or a halt, say why a run ended.
var errStopped = errors.New("a stage did not pass")

func (r *run) runStages(ctx context.Context) error {
	if err := r.openHost(); err != nil {
		return err
	}
	for _, setup := range r.setups {
		if err := r.runSetup(ctx, setup); err != nil {
			return err
		}
	}
	if err := errors.Join(r.checkRestored(), r.noteStart()); err != nil {
		return err
	}
	for i, stages := range r.phases {
		graph := stage.Graph{Stages: stages, Done: r.carried(), Report: r.reporter(record.StageChanged)}
		if r.tree != nil {
			graph.Between = func(passed []string) bool { return r.betweenStages(ctx, passed) }
		}
		if !r.host.RunGraph(ctx, graph) || i+1 < len(r.phases) && !r.betweenStages(ctx, nil) {
			return errStopped
		}
	}
	crash.Panic("engine")
	return nil
}

func (r *run) runSetup(ctx context.Context, setup config.Setup) error {
	s := setup.Stage
	described := stage.Describe(s, r.Settings, nil)
	globs := config.Rooted(r.site.folder, setup.Key)
	env, named := r.baseEnv(), []config.Stage{s}
	if r.install {
		named = append(named, config.Stage{Run: "node"})
	}
	key, err := r.tree.SetupKey(digest([]string{
		described.Definition, digest(r.madeUnder), programsDigest(named, env), r.scriptsDigest(s),
	}), globs)
	if err != nil {
		return classify(err, record.CodeSetupFailed)
	}
	if len(setup.Key) > 0 && r.tree.SetupIsCurrent(s.Name, key) {
		described.Status, described.Reason = record.Skipped, "its key files have not changed"
		r.reporter(record.SetupChanged)(described)
		return nil
	}
	s.Args = []string{} // the call's arguments are for the task
	start := func(given proc.Env) error {
		usual := r.host.Given
		r.host.Given = usual.With(given...)
		defer func() { r.host.Given = usual }()
		if !r.host.RunGraph(ctx, stage.Graph{Stages: []config.Stage{s}, Report: r.reporter(record.SetupChanged)}) {
			return errStopped
		}
		return nil
	}
	if r.install {
		err = r.tree.Apart(ctx, start)
	} else {
		err = start(nil)
	}
	if err != nil {
		return err
	}
	if len(setup.Key) > 0 {
		r.tree.SetupPassed(s.Name, key, globs)
	}
	return nil
}

func (r *run) reporter(kind record.EventType) func(record.Stage) {
	return func(state record.Stage) {
		if kind == record.SetupChanged && state.Status == record.Fail {
			state.Category = record.CategorySetup
		}
		r.emit(record.Event{Type: kind, Stage: &state})
		if r.Settings.Jail && state.Status == record.Fail &&
			regexp.MustCompile(`(?i)permission denied|EACCES|cross-device link`).MatchString(state.Stdout+state.Stderr) {
			r.notice("The jail may have refused a write by %s. If it needs that path, add it to the task: jail: {allow: [PATH]}", state.Name)
		}
	}
}

// betweenStages halts a run that has already overstepped, and otherwise takes a
// checkpoint.
func (r *run) betweenStages(ctx context.Context, passed []string) (proceed bool) {
	gitConfig, _ := r.site.config()
	r.tree.Recheck()
	now, err := preserve.Look(ctx, r.site.repo, gitConfig, &r.tree.Checkout)
	if err != nil {
		// The save judges the tree again. But the next check might put back what this one changed.
		if r.Record.Verification != nil && ctx.Err() == nil {
			r.outcome.halt = record.CodeRefused.Errorf("the worktree cannot be read, so what the checks ran on is not known: %v", err)
		}
		return r.outcome.halt == nil
	}
	if r.outcome.halt = r.overstep(ctx, now.Work); r.outcome.halt != nil {
		return false
	}
	if r.Record.Repeatable() {
		r.keepCheckpoint(ctx, now, passed)
	}
	return true
}
