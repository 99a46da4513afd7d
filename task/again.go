package task

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/task/record"
	"devtask/task/stage"
)

// reopenFor returns the engine as it was for a run, with today's config.
func (e *Engine) reopenFor(ctx context.Context, run record.Run) (*Engine, error) {
	options := e.options
	options.Lenient = run.Call.Argv != nil
	if options.ConfigFile == "" {
		if disk.IsDir(run.Call.Project) && (e.site == nil || disk.Within(e.Root(), run.Call.Project)) {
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
	t, stages := config.Exec(run.Task, run.Call.Argv)
	if run.Call.Argv != nil {
		t, stages[0] = e.Project.Share(t), e.Project.Inherit(stages[0])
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

// PlanResume plans the rest of a run, from its last checkpoint and on its base.
func (e *Engine) PlanResume(ctx context.Context, id record.ID) (Job, error) {
	run, err := e.settled(ctx, id)
	switch {
	case err != nil:
		return Job{}, err
	case run.Status == record.Pass:
		return Job{}, record.CodeRefused.Errorf("run %s passed, so there is nothing to resume; to run it again: devtask retry %s", id, id)
	case run.Repeatable() && !run.Resumable():
		return Job{}, record.CodeRefused.Errorf("run %s had no worktree, so it left no checkpoint; to start over in one: devtask retry %s", id, id)
	}
	job, err := e.again(ctx, run, "resume")
	if err != nil {
		return Job{}, err
	}
	job.resumed, job.base, job.Record.ResumeOf = &run, run.Base, id
	job.Record.Base = run.Base
	if run.Checkpoint == nil {
		return job, nil
	}
	return job, job.carryOver(run)
}

// carryOver marks the stages that need not run again.
func (j *Job) carryOver(run record.Run) error {
	stages, passed := j.Stages(), run.Checkpoint.Passed
	for _, name := range passed {
		named := func(s record.Stage) bool { return s.Name == name }
		was, now := slices.IndexFunc(run.Stages, named), slices.IndexFunc(j.Record.Stages, named)
		if was < 0 || now < 0 || run.Stages[was].Definition != j.Record.Stages[now].Definition {
			return record.CodeRefused.Errorf(
				"the stage %q has changed since it passed in run %s, so the checkpoint no longer stands for it; to start over: devtask retry %s", name, run.ID, run.ID)
		}
		if stages[now].Ready == nil || !stillNeeded(name, stages, passed) {
			carried := run.Stages[was]
			carried.Status, carried.CarriedFrom = record.Pass, cmp.Or(carried.CarriedFrom, run.ID)
			j.Record.Stages[now] = carried
		}
	}
	return nil
}

// stillNeeded reports whether a stage that is yet to run comes after a service.
func stillNeeded(service string, stages []config.Stage, passed []string) bool {
	after := map[string]bool{service: true}
	for _, s := range stages {
		if s.Finally || slices.ContainsFunc(s.Needs, func(need string) bool { return after[need] }) {
			if after[s.Name] = true; !slices.Contains(passed, s.Name) {
				return true
			}
		}
	}
	return false
}

func (r *run) carried() map[string]bool {
	done := map[string]bool{}
	for _, s := range r.state().Stages {
		done[s.Name] = s.CarriedFrom != ""
	}
	return done
}

func (r *run) restoreCheckpoint(ctx context.Context) error {
	if r.resumed == nil || r.resumed.Checkpoint == nil {
		return nil
	}
	checkpoint := r.resumed.Checkpoint
	if checkpoint.Cached && r.tree.CachesOf != string(r.resumed.ID) {
		// Later stages would test another run's build, or none.
		r.notice("The caches that run %s built are gone, so every stage runs again.", r.resumed.ID)
		for _, s := range r.Stages() {
			r.reporter(record.StageChanged)(stage.Describe(s, r.Settings, r.Record.Call.Args))
		}
		return nil
	}
	if err := r.site.repo.SetRef(ctx, r.ref("checkpoint"), checkpoint.Commit); err != nil {
		return fmt.Errorf("the checkpoint of run %s is gone (%w); to start over: devtask retry %s", r.resumed.ID, err, r.resumed.ID)
	}
	r.emit(record.Event{Type: record.CheckpointTaken, Checkpoint: checkpoint})
	if earlier := filepath.Join(r.resumed.Dir, "artifacts"); disk.IsDir(earlier) {
		if err := disk.CopyTree(ctx, earlier, filepath.Join(r.state().Dir, "artifacts"), nil); err != nil {
			r.warn("The artifacts of run %s could not be carried over: %v.", r.resumed.ID, err)
		}
	}
	return r.tree.Overlay(ctx, checkpoint.Commit, checkpoint.Head, checkpoint.Index)
}

// InspectNotice comes before the shell of an inspection.
const InspectNotice = "This shell is in a worktree. Leave it with exit; what you change is saved."

// PlanInspect plans a shell, or a command, in a worktree of a run's result.
func (e *Engine) PlanInspect(ctx context.Context, id record.ID, argv []string) (Job, error) {
	r, err := e.result(ctx, id)
	if ignoreNoChanges(err) != nil || err != nil && r.Base == nil {
		return Job{}, err
	}
	if e, err = e.reopenFor(ctx, r.Run); err != nil {
		return Job{}, err
	}
	isShell := len(argv) == 0
	if isShell {
		argv = []string{cmp.Or(e.options.Env.Get("SHELL"), "/bin/sh")}
	}
	t, stages := config.Exec("inspect", argv)
	t = e.Project.Share(t)
	t.Desc, t.Repo, t.Artifacts = fmt.Sprintf("changes made while inspecting %s", id), r.Call.Repo, nil
	if inspected, taskErr := e.Project.Task(r.Task); taskErr == nil {
		t.Allow, t.Dotenv = inspected.Allow, inspected.Dotenv
	}
	stages[0] = e.Project.Inherit(stages[0])
	if stages[0].Interactive = true; isShell {
		stages[0].Timeout = new(time.Duration)
	}
	job, err := e.newJob(ctx, t, isolated(e.Settings(), r.Call), [][]config.Stage{stages}, nil)
	if err != nil {
		return Job{}, err
	}
	commit := cmp.Or(r.commit, r.Base.Commit)
	job.base = &record.Base{From: string(commit), Ref: "the result of " + string(id), Commit: commit, Snapshot: r.Base.Snapshot}
	job.Record.InspectOf, job.Record.Base = id, job.base
	if r.HasChanges() {
		job.Record.Origin = &record.Origin{Commit: r.Since(), Passed: r.Passed()}
	}
	if isShell {
		job.Record.Notices = append(job.Record.Notices, InspectNotice)
	}
	return job.requireWorktree("inspect")
}
