package ui

import (
	"devtask/internal/proc"
	"devtask/task/record"

	"devtask/ui/look"
	"devtask/ui/output"
)

const (
	// narrow is the width below which only the part with the focus is shown.
	narrow              = 64
	minWidth, minHeight = 24, 7
)

// layout is where the parts of the screen lie. One that is not shown is empty.
type layout struct{ body, tasks, runs, main look.Rect }

func (a *app) body() look.Rect { return look.Rect{Y: 1, Width: a.width, Height: a.height - 2} }

// split makes room for the panels beside the main area.
func (a *app) split() (side, main look.Rect) {
	if !a.isDashboard() || a.width < narrow {
		return look.Rect{}, a.body()
	}
	return a.body().CutLeft(min(52, max(28, a.width*3/8)))
}

func (a *app) layout() layout {
	l := layout{body: a.body()}
	side, main := a.split()
	switch {
	case a.focus == onPage && (side.Width == 0 || a.top() != nil && a.top().IsZoomed()):
		l.main = l.body
	case a.focus == onRuns && a.runs.IsHistory():
		l.runs = l.body
	default:
		l.main = main
		if side.Width == 0 {
			side, l.main = l.body, look.Rect{}
		}
		most := side.Height / 2
		if len(a.state.Live()) > side.Height/3 {
			most = side.Height / 3
		}
		l.tasks, l.runs = side.CutTop(min(a.tasks.Rows(), max(3, most)))
	}
	return l
}

func (a *app) resize(width, height int) {
	if width <= 0 || height <= 0 { // a terminal that does not know its size
		width, height = 80, 24
	}
	a.width, a.height = width, height
	_, main := a.split()
	isAlone := !a.isDashboard()
	a.board.SizeTerminals(func(runs []record.Run) proc.Size { return output.TerminalSize(main, isAlone, runs) })
}

func (a *app) isTooSmall() bool { return a.width < minWidth || a.height < minHeight }
