package ui

import (
	"context"
	"path/filepath"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/config"
	"devtask/task"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

func (a *app) handleIntent(intent screen.Intent) {
	switch intent := intent.(type) {
	case screen.All:
		for _, one := range intent {
			a.handleIntent(one)
		}
	case screen.Status:
		a.statusLine = string(intent)
	case screen.Open:
		a.dialog = intent.Dialog
	case screen.Show:
		a.show(screen.Address(intent))
	case screen.Work:
		a.cmds = append(a.cmds, func() (msg tea.Msg) {
			a.board.Do(func(context.Context) { msg = workResult{intent()} })
			return msg
		})
	case screen.Start:
		a.startTasks(intent)
	case screen.Act:
		a.handleIntent(a.act(intent))
	case screen.Apply:
		a.handleIntent(a.askToApply(intent))
	case screen.Copy:
		a.copy(intent)
	case screen.Read:
		a.read(intent)
	case screen.Edit:
		a.edit(intent, nil)
	case screen.EditInRun:
		a.handleIntent(a.findToEdit(intent))
	}
}

// singleRunFlags turns off --watch and --each, which do not apply to a repeat of one run.
func singleRunFlags() map[string]string { return map[string]string{"watch": "false", "each": ""} }

// planOne launches a job that goes back to a run.
func (a *app) planOne(c *ownCall, planner func(context.Context, *task.Engine) (plan.Planned, error)) screen.Intent {
	a.launch(c, singleRunFlags(), func(ctx context.Context, e *task.Engine) ([]plan.Planned, error) {
		job, err := planner(ctx, e)
		return []plan.Planned{job}, err
	})
	return nil
}

func (a *app) act(act screen.Act) screen.Intent {
	id := act.Run.ID
	switch act.Verb {
	case screen.Stop:
		if a.state.IsWatched(id) && act.Run.Status != record.Running {
			own, _ := a.state.CallOf(id)
			a.board.StopCall(own.ID)
			return nil
		}
		return a.stop(id)
	case screen.Again:
		return a.again(act.Run)
	case screen.Resume:
		return a.planOne(&ownCall{}, func(ctx context.Context, e *task.Engine) (plan.Planned, error) {
			return e.PlanResume(ctx, id)
		})
	case screen.Inspect:
		if act.Run.Status == record.Running {
			return a.inspectLive(act.Run)
		}
		return a.planOne(&ownCall{}, func(ctx context.Context, e *task.Engine) (plan.Planned, error) {
			return e.PlanInspect(ctx, id, nil)
		})
	case screen.Verify:
		return a.planOne(&ownCall{}, func(ctx context.Context, e *task.Engine) (plan.Planned, error) {
			return e.PlanVerify(ctx, task.Candidate{Name: string(id)})
		})
	case screen.Retry:
		return a.askToRetry(act)
	case screen.Promote:
		return a.askToPromote(id)
	case screen.Discard:
		return a.askToDiscard(id)
	case screen.Undo:
		return a.askToUndo(id)
	case screen.FollowUp:
		a.focusOn(onTasks)
		return a.tasks.FollowUp(act.Run, "")
	case screen.Commit:
		return a.onceOver(act.Run, "commit", func(run record.Run) screen.Intent {
			return a.askToCommit(run, act.Paths)
		})
	case screen.ApplyAll:
		return a.onceOver(act.Run, "apply", func(run record.Run) screen.Intent {
			return a.askToApply(screen.Apply{Run: run})
		})
	case screen.SendFailure:
		if tested := act.Run.Tested(); tested != "" {
			return a.sendFailure(tested, id)
		}
		return a.sendFailure(id)
	}
	return nil
}

func (a *app) again(run record.Run) screen.Intent {
	c := &ownCall{replaces: run.ID}
	if own, isOwn := a.state.CallOf(run.ID); isOwn && own.Watches && !own.IsOver {
		c.replaces = "" // the next round needs its place
	}
	if run.Isolated {
		return a.repeat(run.ID, c, singleRunFlags(), func(ctx context.Context, e *task.Engine) ([]plan.Planned, error) {
			job, err := e.PlanRetry(ctx, run.ID, nil)
			return []plan.Planned{job}, err
		})
	}
	if !a.state.IsOwn(run.ID) && (run.Call.IsCommand() || run.Call.Project != a.state.Engine.Config.Dir) {
		return screen.Status("It ran in place, perhaps in another folder. Start it again from there.")
	}
	for _, other := range a.state.Live() {
		if other.ID != run.ID && a.state.IsOwn(other.ID) && !other.Isolated {
			return screen.Status("Tasks in place run one after another. Wait for the others.")
		}
	}
	flags := singleRunFlags()
	flags["in-place"], flags["name"] = "true", run.Name
	return a.repeat(run.ID, c, flags, func(ctx context.Context, e *task.Engine) ([]plan.Planned, error) {
		if run.Call.IsCommand() {
			return e.PlanExec(ctx, run.Call.Argv)
		}
		return e.Plan(ctx, run.Call.Words(run.Task), run.Call.Args)
	})
}

func (a *app) askToRetry(act screen.Act) screen.Intent {
	globs := act.Run.Call.Only
	if len(act.Paths) > 0 {
		globs = nil
	}
	for _, path := range act.Paths {
		rel, _ := filepath.Rel(act.Run.Call.Folder, path)
		globs = append(globs, config.Rooted(rel, []string{""})...)
	}
	const question = "Run the task again in a fresh worktree. " +
		"Name the paths or globs that it may change, or none to leave its scope as it is."
	return dialog.AskWords("Retry", question, globs, func(only []string) screen.Intent {
		return a.planOne(&ownCall{}, func(ctx context.Context, e *task.Engine) (plan.Planned, error) {
			return e.PlanRetry(ctx, act.Run.ID, only)
		})
	})
}
