package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"devtask/config"
	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/stage"
)

// Resume plans the rest of a run, from its last checkpoint and on its base. An interactive run goes on from its
// files as they were left.
func Resume(ctx context.Context, proj *project.Project, run record.Run) (Planned, error) {
	switch {
	case run.Status == record.Pass:
		return Planned{}, record.CodeRefused.Errorf(
			"run %s passed, so there is nothing to resume; to run it again: devtask retry %[1]s", run.ID)
	case run.Repeatable() && !run.Resumable():
		return Planned{}, record.CodeRefused.Errorf(
			"run %s had no worktree, so it left no checkpoint; to start over in one: devtask retry %[1]s", run.ID)
	}
	if err := remote.CheckReceived(proj.Home, run); err != nil {
		return Planned{}, err
	}
	r, err := repeatRequest(ctx, proj, run, record.KindResume)
	if err != nil {
		return Planned{}, err
	}
	carried, err := carriedStages(run, r)
	if err != nil {
		return Planned{}, err
	}
	if run.Base != nil {
		r.fixed = new(*run.Base)
		r.fixed.Saves = 0 // those reached the earlier run
	}
	r.earlier = Earlier{
		Run: run.ID, Dir: run.Dir, Path: run.PathToFollow(), Checkpoint: run.Checkpoint, Carried: carried,
	}
	if r, err = repeatFollowUp(run, r); err != nil {
		return Planned{}, err
	}
	if hasInteractiveWork(run, r) {
		result, resultErr := proj.ResultOf(ctx, run)
		if resultErr != nil {
			return Planned{}, resultErr
		}
		r = r.fromFilesLeft(run, result.Commit)
	}
	return build(ctx, r)
}

// hasInteractiveWork reports whether a run's result may hold what was done in an interactive stage. No stage could
// make that again.
func hasInteractiveWork(run record.Run, r request) bool {
	if !run.Call.HasInteractiveStage || !run.HasChanges() || run.Result.Discarded {
		return false
	}
	stages := r.phases[0]
	if run.Call.Interactive {
		stages = stages.interactive()
	}
	return run.Is(record.KindResume) || slices.ContainsFunc(run.Stages, func(was record.Stage) bool {
		isIt := func(s config.Stage) bool { return s.Name == was.Name && s.Interactive }
		return !was.StartedAt.IsZero() && slices.ContainsFunc(stages, isIt)
	})
}

// fromFilesLeft has a resume start with the run's result in its worktree.
func (r request) fromFilesLeft(run record.Run, result git.Commit) request {
	r.notices = append(r.notices, fmt.Sprintf("This run starts from the files as run %s left them.", run.ID))
	if !run.Base.Snapshot && !isMirror(r) && r.settings.Runner == "" && !run.HasSubmoduleCommits() {
		r.earlier.Left = result
		return r
	}
	// Mirrors, runners and submodules check out nothing but a base, so the result becomes that, as for a follow-up.
	// Every stage runs again, so this run's verdict stands for both.
	base, origin := ResultOf(run, result), originAfter(run)
	base.Mirror, origin.Passed = isMirror(r), run.Origin == nil || run.Origin.Passed
	origin.BrokeGuard = run.Origin != nil && run.Origin.BrokeGuard
	leftMarkers := run.Error != nil && run.Error.Code == record.CodeConflict
	if run.Origin != nil && len(run.Origin.Conflicts) > 0 && (leftMarkers || !run.BrokeGuard()) {
		origin = run.Origin // the same conflicts are still to be resolved
	}
	r.fixed = &base
	r.earlier = Earlier{Run: run.ID, Path: r.earlier.Path, After: run.ID, Origin: origin}
	return r
}

// carriedStages are those of a run that need not run again.
func carriedStages(run record.Run, r request) ([]record.Stage, error) {
	if run.Checkpoint == nil {
		return nil, nil
	}
	stages, passed := r.phases[0], run.Checkpoint.Passed
	asTheyRan := stages
	if run.Call.Interactive {
		asTheyRan = stages.interactive()
	}
	var carried []record.Stage
	for _, name := range passed {
		was := slices.IndexFunc(run.Stages, func(s record.Stage) bool { return s.Name == name })
		now := slices.IndexFunc(stages, func(s config.Stage) bool { return s.Name == name })
		isSame := was >= 0 && now >= 0 &&
			run.Stages[was].Definition == stage.Describe(asTheyRan[now], r.settings.Limits, r.args).Definition
		if !isSame {
			return nil, record.CodeRefused.Errorf("the stage %q has changed since it passed in run %s, so the "+
				"checkpoint no longer stands for it; to start over: devtask retry %[2]s", name, run.ID)
		}
		if stages[now].Ready != nil && stillNeeded(name, stages, passed) {
			continue
		}
		state := run.Stages[was]
		state.Status = record.Pass
		state.CarriedFrom = cmp.Or(state.CarriedFrom, run.ID)
		carried = append(carried, state)
	}
	return carried, nil
}

// stillNeeded reports whether a stage that is yet to run comes after a service.
func stillNeeded(service string, stages []config.Stage, passed []string) bool {
	after := map[string]bool{service: true}
	for _, s := range stages {
		if !s.Finally && !slices.ContainsFunc(s.Needs, func(need string) bool { return after[need] }) {
			continue
		}
		if !slices.Contains(passed, s.Name) {
			return true
		}
		after[s.Name] = true
	}
	return false
}
