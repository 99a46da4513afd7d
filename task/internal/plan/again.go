package plan

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/task/internal/remote"
	"devtask/task/internal/site"
	"devtask/task/record"
	"devtask/task/stage"
)

// Retry plans a run's task again from the start. The globs in only, which start at
// the config's folder, narrow its scope and never widen it.
func Retry(ctx context.Context, s *site.Site, run record.Run, only []string, after *Followed) (Planned, error) {
	s, r, err := again(ctx, s, run, record.KindRetry)
	if err != nil {
		return Planned{}, err
	}
	if after != nil {
		r, err = after.onto(r)
	} else {
		r, err = followAgain(run, r)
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
	return build(ctx, s, r)
}

// Resume plans the rest of a run, from its last checkpoint and on its base.
func Resume(ctx context.Context, s *site.Site, run record.Run) (Planned, error) {
	switch {
	case run.Status == record.Pass:
		return Planned{}, record.CodeRefused.Errorf(
			"run %s passed, so there is nothing to resume; to run it again: devtask retry %[1]s", run.ID)
	case run.Repeatable() && !run.Resumable():
		return Planned{}, record.CodeRefused.Errorf(
			"run %s had no worktree, so it left no checkpoint; to start over in one: devtask retry %[1]s", run.ID)
	}
	if err := remote.CheckHome(s.Home, run); err != nil {
		return Planned{}, err
	}
	s, r, err := again(ctx, s, run, record.KindResume)
	if err != nil {
		return Planned{}, err
	}
	carried, err := carriedStages(run, r)
	if err != nil {
		return Planned{}, err
	}
	r.fixed = run.Base
	r.earlier = Earlier{Run: run.ID, Dir: run.Dir, Checkpoint: run.Checkpoint, Carried: carried}
	if r, err = followAgain(run, r); err != nil {
		return Planned{}, err
	}
	return build(ctx, s, r)
}

// again asks for a run's task once more, in a worktree, at the site that it had.
func again(ctx context.Context, s *site.Site, run record.Run, kind record.Kind) (*site.Site, request, error) {
	if !run.Repeatable() {
		return nil, request{}, record.CodeRefused.Errorf(
			"run %s is not of a task, so there is nothing to %s; call devtask %s again", run.ID, kind, run.Task)
	}
	s, err := s.ReopenFor(ctx, run)
	if err != nil {
		return nil, request{}, err
	}
	bound, err := taskOf(s, run)
	if err != nil {
		return nil, request{}, err
	}
	t, notices, err := keepGuards(s, bound.Task, run)
	if err != nil {
		return nil, request{}, err
	}
	settings := Isolated(s.SettingsOf(t), run.Call)
	if !s.Overrides.NamesRunner() {
		settings.Runner = run.Runner
	}
	if s.Overrides.From() == "" {
		settings.From = config.FromWork // where a run in place was
		if run.Isolated {
			settings.From = cmp.Or(config.From(run.Call.From), config.FromUpstream)
		}
	}
	if s.Overrides.Mirror() == config.Open && run.Base != nil && run.Base.From == string(config.FromWork) &&
		run.Runner == "" {
		settings.Mirror = map[bool]config.Choice{true: config.On, false: config.Off}[run.Base.Mirror]
	}
	if s.Overrides.Mirror() == config.On {
		settings.From = config.FromWork
	}
	bound.Task, bound.Notices = t, notices
	r := requestFor(s, kind, bound, settings)
	r.artifacts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.artifacts, run.Call.Artifacts))))
	r.args, r.argv, r.only = run.Call.Args, run.Call.Argv, run.Call.Only
	r.argsFrom = run.Call.ArgsFrom
	r.once.Name = cmp.Or(r.once.Name, run.Name)
	if _, given := s.Flags["interactive"]; !given {
		r.once.Interactive = run.Call.Interactive
	}
	r.earlier, r.start, r.stdin = Earlier{Run: run.ID}, startOf(s, r, run.Call.Start), readsStdin(t)
	return s, r, nil
}

// taskOf is what a run ran, as today's config has it.
func taskOf(s *site.Site, run record.Run) (config.Bound, error) {
	if run.Call.IsCommand() {
		t, stages := s.Project.Exec(run.Task, run.Call.Argv)
		if len(run.Stages) > 0 && run.Stages[0].Cwd != "." {
			stages[0].Dir = run.Stages[0].Cwd
		}
		return config.Bound{Task: t, Stages: stages}, nil
	}
	t, err := taskAgain(s, run)
	if err != nil {
		return config.Bound{}, err
	}
	given := config.Given{Variables: run.Call.Params, Args: run.Call.Args, Defaults: run.Call.Defaults}
	given.Dir = filepath.Join(s.Project.Dir, run.Call.ArgsFrom)
	bound, err := bindAll([]called{{s, t}}, given)
	if err != nil {
		return config.Bound{}, err
	}
	return bound[0], nil
}

func taskAgain(s *site.Site, run record.Run) (t config.Task, err error) {
	addresses := run.Call.Tasks
	if addresses == nil {
		return s.Project.TaskAgain(run.Task)
	}
	members := make([]config.Task, len(addresses))
	for i, address := range addresses {
		if members[i], err = s.Project.TaskAgain(address); err != nil {
			return t, err
		}
	}
	if len(members) == 1 {
		return members[0].Named(run.Task), nil
	}
	// The earlier call may have chosen the base that they share.
	overrides := s.Overrides
	if overrides.From() == "" {
		overrides = overrides.WithFrom(cmp.Or(config.From(run.Call.From), config.FromWork))
	}
	t, err = s.Project.Serial(members, overrides.Isolated())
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
			run.Stages[was].Definition == stage.Describe(asTheyRan[now], r.settings, r.args).Definition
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
