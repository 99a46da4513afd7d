package ui

import (
	"context"
	"slices"
	"strings"

	"devtask/task"
	"devtask/task/live"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/ui/board"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

// ownCall is what the interface knows of a call beyond the board's state of it.
type ownCall struct {
	// isFirst is set for Options.Call.
	isFirst bool
	// replaces is the run that it repeats, on that run's page.
	replaces record.ID
	// staysHidden keeps the screen as it is when its runs begin.
	staysHidden bool
	// heading is set for an operation, and is the title of its report.
	heading string
	report  []string
	// reportKeys are the keys to offer with those.
	reportKeys screen.Bindings
	// backTo is the result to show again, once an operation's own run has passed.
	backTo record.ID
	// editedCopy is the file of a call that saves an edit.
	editedCopy string
	// onError may have something to offer for an error.
	onError func(error) screen.Bindings
	// onRefusal, if set, is called when it ends without a run.
	onRefusal func()

	isShown, isOver bool
	// isErrShown is set once the user has seen its error.
	isErrShown bool
}

func (a *app) start(c *ownCall, run task.Call) {
	a.calls = append(a.calls, c)
	a.board.Start(a.ctx, a.Hurry, run)
	a.state = a.board.State()
}

// launch plans jobs on a new look at the repository, and runs them.
func (a *app) launch(c *ownCall, flags map[string]string, plan task.Planner) {
	a.start(c, func(ctx context.Context, console run.Console, control *live.Control) ([]record.Run, error) {
		e, err := a.board.Reopen(ctx)
		if err == nil {
			e, err = e.With(flags)
		}
		if err != nil {
			return nil, err
		}
		if e.Settings().Watch {
			return e.Watch(ctx, plan, console, control)
		}
		jobs, err := plan(ctx, e)
		if err != nil {
			return nil, err
		}
		return e.LeavableCallOf(jobs...)(ctx, console, control)
	})
}

// followCalls shows the calls that have begun, and deals with those that have ended.
func (a *app) followCalls() {
	for _, now := range a.state.Calls {
		c := a.calls[now.ID]
		if !c.isShown && len(now.Runs) > 0 && !a.isLeaving {
			c.isShown = true
			a.showCall(c, now.Runs)
		}
		if !c.isOver && now.IsOver {
			c.isOver = true
			if len(now.Runs) == 0 && c.onRefusal != nil {
				c.onRefusal()
			}
			a.callEnded(c, now)
		}
	}
}

func (a *app) showCall(c *ownCall, ids []record.ID) {
	page := a.shown()
	swap := screen.Swap{Old: c.replaces, New: ids[0]}
	isMarked := a.isDashboard() && slices.Contains(a.runs.Marked(), c.replaces)
	if isMarked {
		a.runs.Update(swap)
	}
	canSwap := page != nil && slices.Contains([]screen.PageKind{screen.Output, screen.SideBySide}, page.Address().Kind)
	switch {
	case isMarked && a.focus == onRuns:
	case canSwap && slices.Contains(page.Address().Runs, c.replaces):
		page.Update(swap)
		a.show(page.Address())
	case c.editedCopy != "": // its result is shown
	case c.staysHidden:
	case a.typingPage() != nil: // the keys stay where the user is typing
	case a.state.Run(ids[0]).Is(record.KindEach):
		a.show(screen.At(screen.Grid, ids...))
	default:
		a.show(screen.At(screen.Output, ids...))
	}
}

func (a *app) callEnded(c *ownCall, ended board.Call) {
	if c.isFirst || a.isLeaving {
		return
	}
	if a.isDashboard() {
		a.board.Refresh()
	}
	switch {
	case c.editedCopy != "":
		a.reportEdit(c, ended)
	case ended.Err != nil && ended.Stopping:
	case ended.Err != nil:
		question := dialog.Message("That did not work", ended.Err.Error())
		question.IsWarning = true
		if c.onError != nil {
			question.Answers = c.onError(ended.Err)
		}
		c.isErrShown = a.report(question)
	case c.heading != "":
		if top := a.shown(); c.backTo != "" && top != nil && slices.Contains(ended.Runs, top.Current()) {
			a.show(screen.At(screen.Result, c.backTo))
		}
		a.report(&dialog.Question{Heading: c.heading, Lines: c.report, Answers: c.reportKeys})
	case len(ended.Results) == 1:
		a.offerResult(ended.Results[0])
	}
}

// offerResult goes on to the result of a pass whose output the user has been watching.
func (a *app) offerResult(run record.Run) {
	isWatched := a.focus == onPage && a.dialog == nil && a.top() != nil && !a.top().IsZoomed() &&
		a.top().Address().Is(screen.At(screen.Output, run.ID))
	hasMade := run.HasChanges() || run.Outputs != nil && len(run.Outputs.Made) > 0
	if isWatched && hasMade && run.Status == record.Pass && !run.Is(record.KindWatch) {
		a.show(screen.At(screen.Result, run.ID))
	}
}

// report opens a dialog, or uses the status line if the user is typing or has one open.
func (a *app) report(message *dialog.Question) (isShown bool) {
	message.Lines = []string{screen.InKeys(strings.Join(message.Lines, "\n"))}
	if a.dialog != nil || a.typingPage() != nil {
		a.statusLine = message.Heading + ": " + strings.Join(message.Lines, " ")
		return false
	}
	a.dialog = message
	return true
}
