package ui

import (
	"context"
	"fmt"
	"strings"

	"devtask/preserve/apply"
	"devtask/ui/plain"

	"devtask/task"
	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

// operation acts on a result, and returns the lines that report it.
type operation func(context.Context, *task.Engine, run.Console, *live.Control) ([]string, error)

// perform makes an engine call off the screen's goroutine, and then shows its lines.
func (a *app) perform(c *ownCall, do operation) screen.Intent {
	a.start(c, func(ctx context.Context, console run.Console, control *live.Control) ([]record.Run, error) {
		e, err := a.board.State().Engine.Reopen(ctx)
		if err != nil {
			return nil, err
		}
		c.report, err = do(ctx, e, console, control)
		if err == nil {
			// The lines are about to open as a dialog. In the footer sooner, they would invite a key for it.
			a.board.NoteQuietly(strings.Join(c.report, "\n"))
		}
		return nil, err
	})
	return nil
}

func (a *app) confirm(heading, question, whenDone string, do operation) *dialog.Question {
	return dialog.Confirm(heading, question, func() screen.Intent { return a.perform(&ownCall{heading: whenDone}, do) })
}

func (a *app) askToUndo(id record.ID) screen.Intent {
	question := fmt.Sprintf("It takes the last apply or commit of run %s out of your checkout. "+
		"Your later edits stay.", id)
	c := &ownCall{heading: "Undone"}
	undo := func(ctx context.Context, e *task.Engine, _ run.Console, _ *live.Control) ([]string, error) {
		done, err := apply.Undo(ctx, e.Project, id)
		if undone, loadErr := e.Load(id); loadErr == nil {
			again := screen.Apply{Run: undone, Selection: apply.Selection{Outputs: done.Outputs}}
			isCommit := done.Uncommitted != nil
			c.reportKeys.Offer(!isCommit && !done.Outputs, "a", "apply it again", "apply", again)
			c.reportKeys.Offer(!isCommit && done.Outputs, "A", "apply it again", "apply", again)
			c.reportKeys.Offer(isCommit, "C", "commit it again", "commit", screen.Act{Verb: screen.Commit, Run: undone})
			c.reportKeys.Offer(done.Earlier > 0, "u", "go further back", "undo",
				screen.Act{Verb: screen.Undo, Run: undone})
		}
		return plain.Undone(done), err
	}
	confirm := dialog.Confirm(apply.Label, question, func() screen.Intent { return a.perform(c, undo) })
	confirm.IsWarning = true
	return screen.Open{Dialog: confirm}
}

func (a *app) askToDiscard(id record.ID) screen.Intent {
	question := fmt.Sprintf("Drop the result of run %s? You will be told how to get it back.", id)
	discard := func(ctx context.Context, e *task.Engine, _ run.Console, _ *live.Control) ([]string, error) {
		done, err := e.Discard(ctx, id)
		return plain.Discarded(done), err
	}
	return screen.Open{Dialog: a.confirm("Discard", question, "Discarded", discard)}
}

func (a *app) askToPromote(id record.ID) screen.Intent {
	const question = "Verify the result and, only if it passes, push it and open a pull request?"
	confirm := dialog.Confirm("Promote", question, func() screen.Intent { return a.promote(id, false) })
	return screen.Open{Dialog: confirm}
}

func (a *app) promote(id record.ID, includeUnpushed bool) screen.Intent {
	offerUnpushed := func(err error) (b screen.Bindings) {
		if !includeUnpushed && strings.Contains(err.Error(), "--include-unpushed") {
			b.Add("U", "publish those commits too", "publish", func() screen.Intent { return a.promote(id, true) })
		}
		return b
	}
	promote := func(
		ctx context.Context, e *task.Engine, console run.Console, control *live.Control,
	) ([]string, error) {
		done, err := e.Promote(ctx, id, includeUnpushed, console.Borrow, func(job plan.Planned) {
			e.Run(ctx, []plan.Planned{job}, console, control)
		})
		return plain.Promoted(done), err
	}
	return a.perform(&ownCall{heading: "Promoted", onError: offerUnpushed}, promote)
}
