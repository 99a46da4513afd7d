package plan

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"devtask/config"
	"devtask/config/expand"
	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/stage"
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

// InspectNotice comes before the shell of an inspection.
const InspectNotice = "This shell is in a worktree. Leave it with exit; what you change is saved."

// Inspect plans a command, or with none a shell, in a worktree of a commit that a run left.
func Inspect(
	ctx context.Context, proj *project.Project, run record.Run, commit git.Commit, argv []string,
) (Planned, error) {
	return inspectAs(ctx, proj, "inspect", run, commit, argv)
}

// Edit plans an inspection whose command only writes an edited file.
func Edit(
	ctx context.Context, proj *project.Project, run record.Run, commit git.Commit, argv []string,
) (Planned, error) {
	p, err := inspectAs(ctx, proj, record.EditTask, run, commit, argv)
	if err != nil {
		return p, err
	}
	p.Name = fmt.Sprintf("edit of %s", run.ID)
	p.Desc = p.Name
	return p, nil
}

func inspectAs(
	ctx context.Context, proj *project.Project, name string, run record.Run, commit git.Commit, argv []string,
) (Planned, error) {
	proj, err := proj.ReopenFor(ctx, run)
	if err != nil {
		return Planned{}, err
	}
	isShell := len(argv) == 0
	if isShell {
		argv = []string{cmp.Or(proj.Env.Get("SHELL"), "/bin/sh")}
	}
	t, stages := proj.Config.Exec(name, argv)
	t.Desc = fmt.Sprintf("changes made while inspecting %s", run.ID)
	t.Repo = run.Call.Repo
	if inspected, taskErr := recordedTask(proj, run); taskErr == nil {
		t.Allow, t.Dotenv = inspected.Allow, inspected.Dotenv
	}
	stages[0].Interactive = true

	settings := Isolated(proj.Settings(), run.Call)
	settings.Runner = "" // the result is here
	r := request{
		proj: proj, kind: record.KindInspect, task: t, settings: settings, phases: []Stages{stages},
		artifacts: settings.Artifacts, fixed: new(ResultOf(run, commit)),
		earlier: Earlier{Run: run.ID, Origin: originAfter(run), Path: run.PathToFollow()},
	}
	if !run.Passed() { // nothing checks an inspection, so it inherits a failure even from a run that changed nothing
		r.earlier.Origin = originOf(run)
	}
	if isShell {
		stages[0].Timeout = new(time.Duration) // no limit
		r.notices = []string{InspectNotice}
	}
	return build(ctx, r)
}
