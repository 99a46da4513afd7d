package ui

import (
	"slices"

	"devtask/task/record"
	"devtask/ui/compare"
	"devtask/ui/output"
	"devtask/ui/result"
	"devtask/ui/screen"
)

// maxPages bounds the pages that are held for esc.
const maxPages = 8

// top is the last page of the stack, or nil.
func (a *app) top() screen.Page {
	if len(a.pageStack) == 0 {
		return nil
	}
	return a.pageStack[len(a.pageStack)-1]
}

// shown is the page in the main area, or nil.
func (a *app) shown() screen.Page {
	if a.focus == onTasks || a.focus == onRuns && a.runs.IsHistory() {
		return nil
	}
	return a.top()
}

// typingPage is the page whose stage gets the keys, or nil.
func (a *app) typingPage() *output.Page {
	if page, ok := a.shown().(*output.Page); ok && a.focus == onPage && a.dialog == nil {
		if _, isTyping := page.TypingTo(); isTyping {
			return page
		}
	}
	return nil
}

// keep has the board hold the records of all pages, and of one that is to come.
func (a *app) keep(more ...record.ID) {
	ids := slices.Clone(more)
	for _, page := range a.pageStack {
		ids = append(ids, page.Address().Runs...)
	}
	hasRead := a.board.Keep(ids)
	if hasRead {
		a.state = a.board.State()
	}
}

// goTo goes back to a page of the stack, or else adds it.
func (a *app) goTo(address screen.Address) {
	if at := slices.IndexFunc(a.pageStack, func(page screen.Page) bool { return page.Address().Is(address) }); at >= 0 {
		a.dropPages(at+1, len(a.pageStack))
		return
	}
	a.keep(address.Runs...)
	isAlone := !a.isDashboard()
	var page screen.Page
	switch address.Kind {
	case screen.Output:
		page = output.New(a.ctx, a.Theme, isAlone, address)
	case screen.Grid:
		page = output.NewGrid(address.Runs)
	case screen.SideBySide:
		page = compare.New(address.Runs)
	case screen.Result, screen.Comparison:
		page = result.New(a.ctx, a.Theme, isAlone, address)
	}
	page.Update(a.state)
	a.pageStack = append(a.pageStack, page)
	if len(a.pageStack) > maxPages {
		a.dropPages(1, 2)
	}
}

func (a *app) dropPages(from, to int) {
	for _, page := range a.pageStack[from:to] {
		page.Close()
	}
	a.pageStack = slices.Delete(a.pageStack, from, to)
}

// show gives a page the keys. From a panel it starts a new stack.
func (a *app) show(address screen.Address) {
	isFromPanel := a.focus != onPage
	if isFromPanel {
		a.cameFrom = a.focus
	}
	a.focus = onPage
	a.goTo(address)
	if isFromPanel {
		a.dropPages(0, len(a.pageStack)-1)
	}
}

func (a *app) back() {
	if len(a.pageStack) > 1 {
		a.dropPages(len(a.pageStack)-1, len(a.pageStack))
	} else {
		a.focusOn(a.cameFrom)
	}
}

// focusOn gives a panel the keys.
func (a *app) focusOn(panel area) {
	if panel == onTasks {
		a.runs.ShowHistory(false)
		a.dropPages(0, len(a.pageStack))
	}
	a.focus = panel
}

// arrange keeps the selection in the list of runs and the page in the main area in step.
func (a *app) arrange() {
	switch {
	case !a.isDashboard():
	case a.focus == onTasks:
		a.runs.Select("")
	case a.focus == onPage:
		a.runs.Select(a.top().Current())
	default:
		address, has := a.runs.Address()
		if !has {
			a.dropPages(0, len(a.pageStack))
			break
		}
		a.goTo(address)
		a.dropPages(0, len(a.pageStack)-1)
		if current := a.runs.Current(); current != nil {
			a.top().Update(screen.SelectRun(current.ID))
		}
	}
	a.keep()
	for _, page := range a.pageStack {
		page.Update(screen.Focus(page == a.top() && a.focus == onPage))
	}
}
