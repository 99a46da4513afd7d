package run

import (
	"context"

	"devtask/internal/crash"
	"devtask/preserve"
	"devtask/task/record"
	"devtask/task/stage"
)

// stopped ends a run early. The stages' own records say why, or else halt does.
type stopped struct{ halt *record.Problem }

func (stopped) Error() string { return "a stage did not pass" }

// pause is called between stages, when none is running. It halts the run by
// returning a problem.
type pause func(passed []string) *record.Problem

func (r run) runInPlace(ctx context.Context, h *host) error {
	if err := r.open(ctx, h); err != nil {
		return err
	}
	return r.runPhases(ctx, h, func([]string) *record.Problem { return nil })
}

func (r run) runInTree(ctx context.Context, h *host, ready hydrated) error {
	if err := r.open(ctx, h); err != nil {
		return err
	}
	if err := r.runSetups(ctx, h, ready); err != nil {
		return err
	}
	if err := r.adaptForStages(h, ready); err != nil {
		return err
	}
	if err := r.checkRestored(ctx, ready.tree); err != nil {
		return err
	}
	start, err := r.noteStart(ready.tree)
	if err != nil {
		return err
	}
	return r.runPhases(ctx, h, func(passed []string) *record.Problem {
		return r.betweenStages(ctx, ready, start, passed)
	})
}

func (r run) runPhases(ctx context.Context, h *host, between pause) error {
	var halt *record.Problem
	proceed := func(passed []string) bool {
		halt = between(passed)
		return halt == nil
	}
	for i, stages := range r.plan.Phases {
		graph := stage.Graph{Stages: stages, Done: r.carried(), Report: r.reportStage, Between: proceed}
		if !h.RunGraph(ctx, graph) {
			return stopped{halt}
		}
		isLast := i+1 == len(r.plan.Phases)
		if !isLast && !proceed(nil) {
			return stopped{halt}
		}
	}
	crash.Panic("engine")
	return nil
}

// carried are the stages that passed in an earlier run, and do not run in this one.
func (r run) carried() map[string]bool {
	done := map[string]bool{}
	for _, s := range r.feed.state().Stages {
		done[s.Name] = s.CarriedFrom != ""
	}
	return done
}

func (r run) reportStage(state record.Stage) {
	r.feed.emit(record.Event{Type: record.StageChanged, Stage: &state})
	r.hintAtJail(state)
}

// betweenStages halts a run that has already overstepped, and otherwise takes a
// checkpoint.
func (r run) betweenStages(ctx context.Context, ready hydrated, start stagesStart, passed []string) *record.Problem {
	gitConfig, _ := ready.repo.GitConfig()
	ready.tree.Recheck()
	now, err := preserve.TakeCheckpoint(ctx, ready.repo.Repo, gitConfig, &ready.tree.Checkout)
	switch {
	case err != nil && r.plan.Guards.ReadOnly && ctx.Err() == nil:
		// The next check might put back what this one changed.
		return record.CodeRefused.Errorf("the worktree cannot be read, so what the checks ran on is not known: %v", err)
	case err != nil:
		return nil //nolint:nilerr // the save judges the tree again
	}
	rules := judgeIn(ready.tree, ready.repo, r.plan.Place.Folder, r.plan.Guards)
	if problem := rules.overstep(ctx, now.Work); problem != nil {
		return problem
	}
	if r.plan.Repeatable() {
		r.keepCheckpoint(ctx, ready, start, now, passed)
	}
	return nil
}
