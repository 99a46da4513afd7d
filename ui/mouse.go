package ui

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/ui/screen"
)

func (a *app) mouse(msg tea.MouseMsg) {
	switch {
	case msg.Action != tea.MouseActionPress:
	case msg.Button == tea.MouseButtonWheelUp:
		a.zones.Wheel(msg.X, msg.Y, -screen.Notch)
	case msg.Button == tea.MouseButtonWheelDown:
		a.zones.Wheel(msg.X, msg.Y, screen.Notch)
	case msg.Button == tea.MouseButtonLeft:
		a.flash, a.typedAt = "", time.Time{}
		if a.dialog == nil && a.isDashboard() {
			a.focusAt(msg.X, msg.Y)
		}
		a.carryOut(a.zones.Click(msg.X, msg.Y))
	}
}

func (a *app) focusAt(x, y int) {
	switch l := a.layout(); {
	case l.tasks.Has(x, y):
		a.focusOn(onTasks)
	case l.runs.Has(x, y):
		a.focusOn(onRuns)
	case l.main.Has(x, y) && a.shown() != nil:
		a.show(a.top().Address())
	}
}
