package ui

import (
	"cmp"
	"context"

	"devtask/task"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

func (a *app) startTasks(start screen.Start) {
	switch {
	case start.Command != "":
		argv := []string{cmp.Or(a.Env.Get("SHELL"), "/bin/sh"), "-c", start.Command}
		a.launch(&ownCall{}, start.Flags, func(ctx context.Context, e *task.Engine) ([]plan.Planned, error) {
			return e.PlanExec(ctx, argv)
		})
	case len(start.After) > 0:
		a.startAfter(start)
	default:
		c := &ownCall{onRefusal: start.Refused}
		a.launch(c, start.Flags, func(ctx context.Context, e *task.Engine) ([]plan.Planned, error) {
			return e.Plan(ctx, start.Words, start.Args)
		})
	}
}

// askToRestart asks only about the run of another terminal, where someone may be at work with it.
func (a *app) askToRestart(run *board.Run) screen.Intent {
	if a.state.IsOwn(run.ID) {
		return a.again(run.Run)
	}
	question := "Stop " + run.Label() + ", which another terminal has started, and start it again here? " +
		"What it has done is saved."
	return screen.Open{Dialog: dialog.Confirm("Restart", question, func() screen.Intent { return a.again(run.Run) })}
}

// repeat launches a run again. One that is live is stopped first, and the new one waits until that is saved.
func (a *app) repeat(id record.ID, c *ownCall, flags map[string]string, planner task.Planner) screen.Intent {
	if run := a.state.Run(id); run.IsLive() && !run.Stopping {
		if refusal := a.stop(id); refusal != nil {
			return refusal
		}
	}
	a.launch(c, flags, func(ctx context.Context, e *task.Engine) ([]plan.Planned, error) {
		if err := a.board.AwaitEnd(ctx, id); err != nil {
			return nil, err
		}
		return planner(ctx, e)
	})
	return nil
}
