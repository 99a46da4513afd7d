package ui

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/config"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/internal/dialog"
	"devtask/ui/internal/screen"
	"devtask/ui/plain"
)

func (a *app) carryOut(intent screen.Intent) {
	switch intent := intent.(type) {
	case screen.All:
		for _, one := range intent {
			a.carryOut(one)
		}
	case screen.Say:
		a.flash = string(intent)
	case screen.Open:
		a.dialog = intent.Dialog
	case screen.Show:
		a.show(screen.Address(intent))
	case screen.Work:
		a.cmds = append(a.cmds, func() (msg tea.Msg) {
			a.board.Do(func(context.Context) { msg = answer{intent()} })
			return msg
		})
	case screen.Start:
		a.launch(&ownCall{}, intent.Flags, func(ctx context.Context, e *task.Engine) ([]task.Job, error) {
			return e.Plan(ctx, intent.Words, intent.Args)
		})
	case screen.Act:
		a.carryOut(a.act(intent))
	case screen.Apply:
		a.carryOut(a.askToApply(intent))
	case screen.Copy:
		a.copy(intent)
	case screen.Read:
		a.read(intent)
	case screen.Edit:
		a.edit(intent)
	}
}

// onlyOnce takes away the flags that make many runs of a call. They are meant for new runs.
func onlyOnce() map[string]string { return map[string]string{"watch": "false", "each": ""} }

// planOne launches a job that goes back to a run.
func (a *app) planOne(c *ownCall, plan func(context.Context, *task.Engine) (task.Job, error)) screen.Intent {
	a.launch(c, onlyOnce(), func(ctx context.Context, e *task.Engine) ([]task.Job, error) {
		job, err := plan(ctx, e)
		return []task.Job{job}, err
	})
	return nil
}

func (a *app) act(act screen.Act) screen.Intent {
	id := act.Run.ID
	switch act.Verb {
	case screen.Stop:
		if own, _ := a.state.CallOf(id); a.state.IsWatched(id) && act.Run.Status != record.Running {
			a.board.StopCall(own.ID)
			return nil
		}
		return a.stop(id)
	case screen.Again:
		return a.again(act.Run)
	case screen.Resume:
		return a.planOne(&ownCall{}, func(ctx context.Context, e *task.Engine) (task.Job, error) {
			return e.PlanResume(ctx, id)
		})
	case screen.Inspect:
		return a.planOne(&ownCall{}, func(ctx context.Context, e *task.Engine) (task.Job, error) {
			return e.PlanInspect(ctx, id, nil)
		})
	case screen.Verify:
		return a.planOne(&ownCall{}, func(ctx context.Context, e *task.Engine) (task.Job, error) {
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
		return a.tasks.FollowUp(act.Run)
	}
	return nil
}

func (a *app) again(run record.Run) screen.Intent {
	c := &ownCall{replaces: run.ID}
	if own, isOwn := a.state.CallOf(run.ID); isOwn && own.Watches && !own.IsOver {
		c.replaces = "" // the next round needs its place
	}
	if run.Isolated {
		return a.planOne(c, func(ctx context.Context, e *task.Engine) (task.Job, error) {
			return e.PlanRetry(ctx, run.ID, nil)
		})
	}
	_, isOwn := a.state.CallOf(run.ID)
	if !isOwn && (run.Call.IsCommand() || run.Call.Project != a.state.Engine.Project.Dir) {
		return screen.Say("It ran in place, perhaps in another folder. Start it again from there.")
	}
	for _, other := range a.state.Live() {
		_, isOwn = a.state.CallOf(other.ID)
		if isOwn && !other.Isolated {
			return screen.Say("Tasks in place run one after another. Wait for the others.")
		}
	}
	flags := onlyOnce()
	flags["in-place"], flags["name"] = "true", run.Name
	a.launch(c, flags, func(ctx context.Context, e *task.Engine) ([]task.Job, error) {
		if run.Call.IsCommand() {
			return e.PlanExec(ctx, run.Call.Argv)
		}
		return e.Plan(ctx, run.Call.Words(run.Task), run.Call.Args)
	})
	return nil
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
		return a.planOne(&ownCall{}, func(ctx context.Context, e *task.Engine) (task.Job, error) {
			return e.PlanRetry(ctx, act.Run.ID, only)
		})
	})
}

func (a *app) askToApply(wanted screen.Apply) screen.Intent {
	question := plain.ApplySelectedQuestion(wanted.Run, wanted.Selection, wanted.Files)
	if wanted.Run.Passed() {
		confirm := dialog.Confirm(task.ApplyLabel, question, func() screen.Intent { return a.apply(wanted) })
		confirm.Grave = true
		return screen.Open{Dialog: confirm}
	}
	question += "\n\nThis run did not pass. Type your reason for applying it; it goes into the audit log."
	withReason := func(reason string) (screen.Intent, error) {
		wanted.Selection.BreakGlass = reason
		if strings.TrimSpace(reason) == "" {
			return nil, dialog.Complaint("It takes a reason.")
		}
		return a.apply(wanted), nil
	}
	return dialog.Ask(dialog.Line{Heading: task.ApplyLabel, Question: question, Grave: true, Then: withReason}, "")
}

func (a *app) apply(wanted screen.Apply) screen.Intent {
	offerMarkers := func(err error) (b screen.Bindings) {
		if task.Classify(err).Code == record.CodeConflict && !wanted.Selection.Conflicts {
			b.Add("m", "apply it with conflict markers; u takes that back", "markers", func() screen.Intent {
				wanted.Selection.Conflicts = true
				return a.apply(wanted)
			})
		}
		return b
	}
	write := func(ctx context.Context, e *task.Engine, _ task.Console, _ *task.Control) ([]string, error) {
		done, err := e.ApplySelected(ctx, wanted.Run.ID, wanted.Selection)
		return plain.Applied(done), err
	}
	c := &ownCall{heading: "Applied", onError: offerMarkers}
	c.then.Offer(true, "u", "undo it", "undo", screen.Act{Verb: screen.Undo, Run: wanted.Run})
	return a.perform(c, write)
}

func (a *app) askToUndo(id record.ID) screen.Intent {
	question := fmt.Sprintf("It takes the last apply of run %s out of your files. Your later edits stay.", id)
	undo := func(ctx context.Context, e *task.Engine, _ task.Console, _ *task.Control) ([]string, error) {
		done, err := e.Undo(ctx, id)
		return plain.Undone(done), err
	}
	confirm := a.confirm(task.ApplyLabel, question, "Undone", undo)
	confirm.Grave = true
	return screen.Open{Dialog: confirm}
}

func (a *app) askToDiscard(id record.ID) screen.Intent {
	question := fmt.Sprintf("Drop the result of run %s? You will be told how to get it back.", id)
	discard := func(ctx context.Context, e *task.Engine, _ task.Console, _ *task.Control) ([]string, error) {
		done, err := e.Discard(ctx, id)
		return plain.Discarded(done), err
	}
	return screen.Open{Dialog: a.confirm("Discard", question, "Discarded", discard)}
}

func (a *app) askToPromote(id record.ID) screen.Intent {
	const question = "Verify the result and, only if it passes, push it and open a pull request?"
	promote := func(
		ctx context.Context, e *task.Engine, console task.Console, control *task.Control,
	) ([]string, error) {
		done, err := e.PromoteOnTerminal(ctx, id, console.Borrow, func(job task.Job) {
			e.Run(ctx, []task.Job{job}, console, control)
		})
		return plain.Promoted(done), err
	}
	return screen.Open{Dialog: a.confirm("Promote", question, "Promoted", promote)}
}

func (a *app) confirm(heading, question, whenDone string, do operation) *dialog.Question {
	return dialog.Confirm(heading, question, func() screen.Intent { return a.perform(&ownCall{heading: whenDone}, do) })
}
