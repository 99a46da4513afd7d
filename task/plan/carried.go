package plan

import (
	"cmp"
	"slices"

	"devtask/config"
	"devtask/task/record"
	"devtask/task/stage"
)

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
