package task

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"devtask/config"
	"devtask/internal/crash"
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
	key, err := r.tree.SetupKey(described.Definition, globs)
	if err != nil {
		return classify(err, record.CodeSetupFailed)
	}
	if len(setup.Key) > 0 && r.tree.SetupIsCurrent(s.Name, key) {
		described.Status, described.Reason = record.Skipped, "its key files have not changed"
		r.reporter(record.SetupChanged)(described)
		return nil
	}
	s.Args = []string{} // the call's arguments are for the task
	if !r.host.RunGraph(ctx, stage.Graph{Stages: []config.Stage{s}, Report: r.reporter(record.SetupChanged)}) {
		return errStopped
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
// checkpoint. One that cannot be taken only makes a resume go further back.
func (r *run) betweenStages(ctx context.Context, passed []string) (proceed bool) {
	gitConfig, _ := r.site.config()
	now, err := preserve.Look(ctx, r.site.repo, gitConfig, &r.tree.Checkout)
	if err != nil {
		return true
	}
	if r.outcome.halt = r.overstep(ctx, now.Work); r.outcome.halt != nil {
		return false
	}
	if r.Record.Repeatable() {
		if commit, index, kept := now.Keep(ctx, r.ref("checkpoint-"+strconv.Itoa(len(passed)))); kept {
			builds := config.Rooted(r.site.folder, r.workspace().Cache) // a setup's caches come back by themselves
			r.emit(record.Event{Type: record.CheckpointTaken, Checkpoint: &record.Checkpoint{
				Commit: commit, Head: now.Head, Index: index, Passed: passed,
				Cached: slices.ContainsFunc(now.Caches(), func(cache string) bool { return config.Matches(builds, cache) }),
			}})
		}
	}
	return true
}
