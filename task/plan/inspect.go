package plan

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
)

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
