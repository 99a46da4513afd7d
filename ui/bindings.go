package ui

import (
	"slices"

	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/dialog"
	"devtask/ui/result"
	"devtask/ui/screen"
)

// bindings are all the keys that do something now. The first that has a key gets it.
func (a *app) bindings() []screen.Binding {
	var b screen.Bindings
	if model := a.focused(); model != nil {
		b = model.Bindings()
	}
	if run := a.currentRun(); run != nil && !a.isFiltering() {
		b = append(b, a.runBindings(run)...)
	}
	if a.isDashboard() {
		b = append(b, a.panelBindings()...)
	} else {
		b.Change(len(a.pageStack) > 1, "esc", "go back", "back", a.back)
	}
	b.Add("q", "quit", "quit", a.quit)
	b.Add("ctrl+c", "stop what is in view; twice to kill", "", a.ctrlC)
	b.Change(true, "ctrl+z", "suspend", "", a.suspend)
	b.Add("?", "search the keys", "", func() screen.Intent { return screen.Open{Dialog: dialog.NewMenu(a.bindings)} })
	return b
}

// currentRun is the run that keys act on, or nil.
func (a *app) currentRun() *board.Run {
	switch {
	case a.focus == onPage && a.top() != nil:
		return a.state.Run(a.top().Current())
	case a.focus == onRuns && a.runs.Current() != nil:
		return a.state.Run(a.runs.Current().ID)
	}
	return nil
}

// runBindings work wherever a run is selected.
func (a *app) runBindings(run *board.Run) screen.Bindings {
	if !a.isDashboard() {
		return a.actions(run)
	}
	b := slices.Concat(a.taskBindings(run), a.actions(run), a.checkBindings(run))
	b.Offer(run.IsLive() && run.Isolated, "F", "follow up, once it has ended", "",
		screen.Status("It is still running. Wait for its end or stop it with c, then press F."))
	return b
}

// actions are the keys of a run's pages, where those do not have the keys themselves, and its restart.
func (a *app) actions(run *board.Run) (b screen.Bindings) {
	if a.top() == nil || a.top().Current() != run.ID {
		return nil
	}
	if a.focus == onRuns {
		b = append(b, a.top().Actions()...)
	}
	if kind := a.top().Address().Kind; kind == screen.SideBySide || kind == screen.Output && a.focus == onRuns {
		b = append(b, a.resultActions(run.ID)...)
	}
	canRestart := run.Shown() == record.Running && run.Repeatable() && !run.Stopping &&
		!run.Is(record.KindWatch) && !run.Is(record.KindEach)
	if canRestart {
		b.Add("r", "restart: stop this run, save its work, and start it again", "restart", func() screen.Intent {
			return a.askToRestart(run)
		})
	}
	return b
}

// resultActions are the keys of a result whose page is not open, but for the one that describes that page's diff.
func (a *app) resultActions(id record.ID) []screen.Binding {
	page := result.New(a.ctx, a.Theme, !a.isDashboard(), screen.At(screen.Result, id))
	defer page.Close()
	page.Update(a.state)
	return slices.DeleteFunc(page.Actions(), func(b screen.Binding) bool { return b.Keys == "m" })
}

func (a *app) panelBindings() (b screen.Bindings) {
	isHistory := a.focus == onRuns && a.runs.IsHistory()
	toRuns := func(asHistory bool) func() {
		return func() {
			a.runs.ShowHistory(asHistory)
			a.focusOn(onRuns)
		}
	}
	toTasks := func() { a.focusOn(onTasks) }
	b.Change(a.focus == onPage, "esc", "go back", "back", a.back)
	b.Change(a.focus == onRuns, "esc left h tab", "go back to the tasks", "back", toTasks)
	b.Change(a.focus == onTasks, "right 2", "go to the runs", "runs", toRuns(false))
	b.Change(a.focus != onTasks, "1", "go to the tasks", "", toTasks)
	b.Change(a.focus != onRuns || isHistory, "2", "go to the runs", "", toRuns(false))
	b.Change(!isHistory, "H ctrl+r", "open the history", "", toRuns(true))
	b.Change(isHistory, "H ctrl+r", "close the history", "", toRuns(false))
	b.Add("!", "run a one-off command", "", a.tasks.AskForCommand)
	return b
}
