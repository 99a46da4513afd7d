package plan

import (
	"slices"

	"devtask/config"
	"devtask/task/record"
	"devtask/task/stage"
)

// Record is the run as it is before it starts.
func (p Plan) Record() record.Run {
	run := record.Run{
		Version: record.Version, ID: p.ID, Kind: p.Kind, Task: p.Task, Desc: p.Desc, Status: record.Running,
		Isolated: p.Place.Isolated, Base: p.Base.Fixed, Stages: []record.Stage{}, Call: p.call(),
		Notices: slices.Clone(p.Notices), Warnings: slices.Clone(p.Warnings),
		Verification: p.Verification, Origin: p.Earlier.Origin, Name: p.Name, FollowUpOf: p.Earlier.After,
		Checked: p.Earlier.Checked,
	}
	run.FollowUpPath = p.followUpPath()
	if p.Runner != nil {
		run.Runner = p.Runner.Name
	}
	switch p.Kind {
	case record.KindRetry:
		run.RetryOf = p.Earlier.Run
	case record.KindResume:
		run.ResumeOf = p.Earlier.Run
	case record.KindInspect:
		run.InspectOf = p.Earlier.Run
	default:
	}
	carried := map[string]record.Stage{}
	for _, state := range p.Earlier.Carried {
		carried[state.Name] = state
	}
	for _, s := range p.Stages() {
		state, isCarried := carried[s.Name]
		if !isCarried {
			state = p.Describe(s)
		}
		run.Stages = append(run.Stages, state)
	}
	return run
}

// Describe is the record of a stage that has not started.
func (p Plan) Describe(s config.Stage) record.Stage {
	return stage.Describe(s, p.Limits, p.Provided.Args)
}

func (p Plan) call() record.Call {
	return record.Call{
		Project: p.Place.Project, Folder: p.Place.Folder, Config: p.Place.Config, Repo: p.Place.Repo,
		Start: p.Place.Start, Args: p.Provided.Args, ArgsFrom: p.Provided.ArgsFrom, Argv: p.Provided.Argv,
		From: string(p.Base.From), Remote: p.Base.Remote, Target: p.Base.Target,
		Scope: p.Guards.Scope, Only: p.Guards.Only, Jailed: p.Guards.Jail,
		Artifacts: p.Outputs.Artifacts, Patch: p.Outputs.Patch, OwnExitCode: p.Outputs.OwnExitCode,
		Branch: p.Outputs.Branch, Tasks: p.Called, Params: p.Provided.Params, Defaults: p.Provided.Defaults,
		Interactive: p.Provided.Interactive, GitDir: p.Place.GitDir, Detached: p.Detached,
		With: p.With, HasInput: p.Provided.IsPiped,

		HasInteractiveStage: p.HasInteractiveStage(),
	}
}
