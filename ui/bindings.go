package ui

import (
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

// bindings are all the keys that do something now. The first that has a key gets it.
func (a *app) bindings() []screen.Binding {
	var b screen.Bindings
	if model := a.focused(); model != nil {
		b = model.Bindings()
	}
	if a.focus == onRuns && a.top() != nil && !a.isFiltering() {
		if current := a.runs.Current(); current != nil && current.ID == a.top().Current() {
			b = append(b, a.top().Actions()...)
		}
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
	return b
}
