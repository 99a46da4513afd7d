package plan

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/config/expand"
	"devtask/task/project"
	"devtask/task/record"
)

// Retry plans a run's task again from the start. The globs in only, which start at the config's directory,
// narrow its scope and never widen it.
func Retry(
	ctx context.Context, proj *project.Project, run record.Run, only []string, after *Followed,
) (Planned, error) {
	r, err := repeatRequest(ctx, proj, run, record.KindRetry)
	if err != nil {
		return Planned{}, err
	}
	if after != nil {
		r, err = after.apply(r)
	} else {
		r, err = repeatFollowUp(run, r)
	}
	if err != nil {
		return Planned{}, err
	}
	r.settings.NoCache = true
	if len(only) > 0 {
		r.only = nil
	}
	for _, written := range only {
		glob, globErr := config.ParseGlob(written)
		if globErr != nil {
			return Planned{}, record.CodeUsage.Errorf("--only: %v", globErr)
		}
		r.only = append(r.only, glob)
	}
	return build(ctx, r)
}

// repeatRequest makes the request to run a run's task again, in a worktree and in its original project.
func repeatRequest(ctx context.Context, proj *project.Project, run record.Run, kind record.Kind) (request, error) {
	if !run.Repeatable() {
		return request{}, record.CodeRefused.Errorf(
			"run %s is not of a task, so there is nothing to %s; call devtask %s again", run.ID, kind, run.Task)
	}
	if run.Call.HasInput && proj.Input == nil {
		return request{}, record.CodeRefused.Errorf("run %s had input on stdin, which is not kept. "+
			"Give it again, as in: devtask %s %[1]s < FILE. For none, call the task anew", run.ID, kind)
	}
	proj, err := proj.ReopenFor(ctx, run)
	if err != nil {
		return request{}, err
	}
	bound, err := bindRecorded(proj, run)
	if err != nil {
		return request{}, err
	}
	t, notices, err := keepGuards(proj, bound.Task, run)
	if err != nil {
		return request{}, err
	}
	bound.Task, bound.Notices = t, notices
	r := requestFor(proj, kind, bound, repeatSettings(proj, t, run))
	r.artifacts = slices.Concat(r.artifacts, run.Call.Artifacts)
	slices.Sort(r.artifacts)
	r.artifacts = slices.Compact(r.artifacts)
	r.args, r.argsFrom, r.argv = run.Call.Args, run.Call.ArgsFrom, run.Call.Argv
	r.only = run.Call.Only
	r.name = cmp.Or(r.name, run.Name)
	if _, given := proj.Flags["interactive"]; !given {
		r.interactive = run.Call.Interactive
	}
	r.earlier = Earlier{Run: run.ID, Path: run.FollowUpPath}
	r.start = startOf(r, run.Call.Start)
	r.isAlone = true
	r.repeatsHotRun = run.Base != nil && run.Base.Hot
	return r, nil
}

// repeatSettings returns the current settings with the run's runner, base and mirror, unless the call sets those.
func repeatSettings(proj *project.Project, t config.Task, run record.Run) config.Settings {
	settings := Isolated(proj.SettingsOf(t), run.Call)
	if !proj.Overrides.NamesRunner() {
		settings.Runner = run.Runner
	}
	if proj.Overrides.From() == "" {
		settings.From = config.FromWork // the closest base to a run in place
		if run.Isolated {
			settings.From = cmp.Or(config.From(run.Call.From), config.FromUpstream)
		}
	}
	wasHereOnWork := run.Runner == "" && run.Base != nil && run.Base.From == string(config.FromWork)
	switch asked := proj.Overrides.Mirror(); {
	case asked == config.On:
		settings.From = config.FromWork
	case asked == config.Auto && wasHereOnWork && run.Base.Mirror:
		settings.Mirror = config.On
	case asked == config.Auto && wasHereOnWork:
		settings.Mirror = config.Off
	}
	return settings
}

// bindRecorded binds a run's task from the current config, with the run's arguments.
func bindRecorded(proj *project.Project, run record.Run) (config.Bound, error) {
	if run.Call.IsCommand() {
		t, stages := proj.Config.Exec(run.Task, run.Call.Argv)
		if len(run.Stages) > 0 && run.Stages[0].Cwd != "." {
			stages[0].Dir = run.Stages[0].Cwd
		}
		return config.Bound{Task: t, Stages: stages}, nil
	}
	t, err := recordedTask(proj, run)
	if err != nil {
		return config.Bound{}, err
	}
	given := expand.Given{Variables: run.Call.Params, Args: run.Call.Args, Defaults: run.Call.Defaults}
	given.Dir = filepath.Join(proj.Config.Dir, run.Call.ArgsFrom)
	bound, err := bindAll([]calledTask{{proj: proj, task: t}}, given)
	if err != nil {
		return config.Bound{}, err
	}
	return bound[0], nil
}

func recordedTask(proj *project.Project, run record.Run) (t config.Task, err error) {
	addresses := run.Call.Tasks
	if addresses == nil {
		return proj.Config.TaskAt(run.Task)
	}
	members := make([]config.Task, len(addresses))
	for i, address := range addresses {
		if members[i], err = proj.Config.TaskAt(address); err != nil {
			return t, err
		}
	}
	if len(members) == 1 {
		return members[0].Named(run.Task), nil
	}
	// The earlier call may have chosen the base that they share.
	overrides := proj.Overrides
	if overrides.From() == "" {
		overrides = overrides.WithFrom(cmp.Or(config.From(run.Call.From), config.FromWork))
	}
	t, err = expand.Serial(proj.Config.Project, members, overrides.Isolated())
	return t.Named(run.Task), err
}
