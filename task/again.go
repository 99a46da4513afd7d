package task

import (
	"cmp"
	"context"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/task/record"
)

// reopenFor returns the engine as it was for a run, with today's config.
func (e *Engine) reopenFor(ctx context.Context, run record.Run) (*Engine, error) {
	options := e.options
	options.Lenient = false
	if options.ConfigFile == "" {
		if disk.IsDir(run.Call.Project) && (e.site == nil || disk.Holds(e.Root(), run.Call.Project)) {
			options.Dir = run.Call.Project
		}
		if disk.Exists(run.Call.Config) {
			options.ConfigFile = run.Call.Config
		}
	}
	return Open(ctx, options)
}

// again plans a run's task once more, and always in a worktree.
func (e *Engine) again(ctx context.Context, run record.Run, command string) (Job, error) {
	if !run.Repeatable() {
		return Job{}, record.CodeRefused.Errorf("run %s is not of a task, so there is nothing to %s; call devtask %s again", run.ID, command, run.Task)
	}
	e, err := e.reopenFor(ctx, run)
	if err != nil {
		return Job{}, err
	}
	t, stages := e.Project.Exec(run.Task, run.Call.Argv)
	if run.Call.Argv != nil {
		if len(run.Stages) > 0 && run.Stages[0].Cwd != "." {
			stages[0].Dir = run.Stages[0].Cwd
		}
	} else {
		if t, err = e.Project.Task(run.Task); err != nil {
			return Job{}, err
		}
		if stages, err = e.Project.Stages(t); err != nil {
			return Job{}, err
		}
	}
	t, notices, err := e.keepGuards(t, run)
	if err != nil {
		return Job{}, err
	}
	s := isolated(e.SettingsOf(t), run.Call)
	if e.overrides.From() == "" {
		s.From = config.FromWork // where a run in place was
		if run.Isolated {
			s.From = config.From(cmp.Or(run.Call.From, string(config.FromUpstream)))
		}
	}
	job, err := e.newJob(ctx, t, s, [][]config.Stage{stages}, run.Call.Args)
	if err != nil {
		return Job{}, err
	}
	job.Record.Notices = append(job.Record.Notices, notices...)
	call := &job.Record.Call
	call.Argv, call.Only = run.Call.Argv, run.Call.Only
	call.Artifacts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(call.Artifacts, run.Call.Artifacts))))
	return job.requireWorktree(command)
}

// isolated gives settings for one run in a worktree, no looser than an earlier call's.
func isolated(s config.Settings, earlier record.Call) config.Settings {
	s.Isolate, s.Each, s.Watch = true, "", false
	s.Jail, s.AutoCommit = s.Jail || earlier.Jailed, s.AutoCommit && !earlier.Patch
	s.Remote, s.Target = cmp.Or(s.Remote, earlier.Remote), cmp.Or(s.Target, earlier.Target)
	if s.Sync == config.SyncPull {
		s.Sync = config.SyncFetch
	}
	return s
}

// PlanRetry plans a run's task again from the start. The globs in only, which
// start at the config's folder, narrow its scope and never widen it.
func (e *Engine) PlanRetry(ctx context.Context, id record.ID, only []string) (Job, error) {
	run, err := e.settled(ctx, id)
	if err != nil {
		return Job{}, err
	}
	job, err := e.again(ctx, run, "retry")
	if err != nil {
		return Job{}, err
	}
	job.Record.RetryOf, job.Settings.NoCache = id, true
	if len(only) > 0 {
		job.Record.Call.Only = nil
	}
	for _, glob := range only {
		if glob, err = config.ParseGlob(glob); err != nil {
			return Job{}, record.CodeUsage.Errorf("--only: %v", err)
		}
		job.Record.Call.Only = append(job.Record.Call.Only, glob)
	}
	return job, nil
}
