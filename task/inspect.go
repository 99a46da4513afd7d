package task

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"devtask/config"
	"devtask/task/record"
)

// InspectNotice comes before the shell of an inspection.
const InspectNotice = "This shell is in a worktree. Leave it with exit; what you change is saved."

// PlanInspect plans a shell, or a command, in a worktree of a run's result.
func (e *Engine) PlanInspect(ctx context.Context, id record.ID, argv []string) (Job, error) {
	r, err := e.result(ctx, id)
	if err != nil && (!changedNothing(err) || r.Base == nil) {
		return Job{}, err
	}
	if e, err = e.reopenFor(ctx, r.Run); err != nil {
		return Job{}, err
	}
	isShell := len(argv) == 0
	if isShell {
		argv = []string{cmp.Or(e.options.Env.Get("SHELL"), "/bin/sh")}
	}
	t, stages := e.Project.Exec("inspect", argv)
	t.Desc, t.Repo, t.Artifacts = fmt.Sprintf("changes made while inspecting %s", id), r.Call.Repo, nil
	if inspected, taskErr := e.Project.Task(r.Task); taskErr == nil {
		t.Allow, t.Dotenv = inspected.Allow, inspected.Dotenv
	}
	if stages[0].Interactive = true; isShell {
		stages[0].Timeout = new(time.Duration)
	}
	job, err := e.newJob(ctx, t, isolated(e.Settings(), r.Call), [][]config.Stage{stages}, nil)
	if err != nil {
		return Job{}, err
	}
	commit := cmp.Or(r.commit, r.Base.Commit)
	job.Record.Base = &record.Base{From: string(commit), Ref: "the result of " + string(id), Commit: commit, Snapshot: r.Base.Snapshot}
	job.Record.InspectOf = id
	if r.HasChanges() {
		job.Record.Origin = &record.Origin{Commit: r.Since(), Passed: r.Passed()}
	}
	if isShell {
		job.Record.Notices = append(job.Record.Notices, InspectNotice)
	}
	return job.requireWorktree("inspect")
}
