package ui

import (
	"reflect"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/ui/internal/dialog"
	"devtask/ui/internal/output"
	"devtask/ui/internal/screen"
)

// wordPause is the longest wait between two keys of one sentence.
const wordPause = 800 * time.Millisecond

// noteCutOff notes the moment at which a stage that the user was typing to stops taking keys.
func (a *app) noteCutOff() {
	if a.typist() == nil && !a.typedAt.IsZero() {
		if time.Since(a.typedAt) < 10*time.Second {
			a.cutOffAt = time.Now()
		}
		a.typedAt = time.Time{}
	}
}

func (a *app) keys(msg tea.KeyMsg) {
	if page := a.typist(); page != nil {
		a.flash, a.typedAt = "", time.Now()
		if msg.String() == output.LeaveKey {
			a.typedAt = time.Time{}
		}
		a.carryOut(page.Pass(msg))
		return
	}
	// What was meant for that stage must not act as commands: "stay" would apply its result.
	isText := msg.Type == tea.KeyRunes || msg.Type == tea.KeySpace || msg.Type == tea.KeyEnter
	if isText && time.Since(a.cutOffAt) < wordPause {
		a.cutOffAt, a.flash = time.Now(), "The stage no longer takes keys, so those were dropped."
		return
	}
	a.cutOffAt = time.Time{}
	if a.isTooSmall() && msg.Type != tea.KeyCtrlC && msg.Type != tea.KeyCtrlZ {
		return
	}
	if msg.Type != tea.KeyRunes || msg.Paste || len(msg.Runes) == 1 {
		a.key(msg)
		return
	}
	// Keys that were typed quickly arrive as one message.
	for _, r := range msg.Runes {
		a.key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
		a.arrange()
	}
}

// passUnknown sends a stage the sequence of a key that Bubble Tea has no name for. It reports
// those as bytes of a type that it does not export.
func (a *app) passUnknown(msg tea.Msg) {
	value := reflect.ValueOf(msg)
	if page := a.typist(); page != nil && value.IsValid() && value.Type().Name() == "unknownCSISequenceMsg" {
		a.carryOut(page.PassRaw(slices.Clone(value.Bytes())))
	}
}

func (a *app) key(msg tea.KeyMsg) {
	name := screen.NameOf(msg)
	a.flash = ""
	if open := a.dialog; open != nil && name != "ctrl+z" {
		if name == "ctrl+c" {
			msg = tea.KeyMsg{Type: tea.KeyEsc}
		}
		intent, isOver := open.Key(msg)
		if isOver && a.dialog == open {
			a.dialog = nil
		}
		a.carryOut(intent)
		if name != "ctrl+c" || a.Call == nil {
			return
		}
	}
	typed := func(unbound bool) (isUsed bool) {
		if typist, ok := a.focused().(screen.Typist); ok {
			var intent screen.Intent
			intent, isUsed = typist.Typed(msg, unbound)
			a.carryOut(intent)
		}
		return isUsed
	}
	if name != "ctrl+c" && typed(false) {
		return
	}
	if b, found := screen.Find(a.bindings(), name); found {
		a.carryOut(b.Do())
	} else if name != "1" || a.focus != onTasks { // which is where that key leads
		typed(true)
	}
}

// focused is the model that has the keys, or nil.
func (a *app) focused() screen.Model {
	switch {
	case a.focus == onTasks:
		return a.tasks
	case a.focus == onRuns:
		return a.runs
	case a.top() != nil:
		return a.top()
	}
	return nil
}

// isFiltering reports whether letters go to a panel's filter now.
func (a *app) isFiltering() bool {
	return a.focus == onTasks && a.tasks.IsFiltering() || a.focus == onRuns && a.runs.IsFiltering()
}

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
		b.Change(len(a.trail) > 1, "esc", "go back", "back", a.back)
	}
	b.Add("q", "quit", "quit", a.quit)
	b.Add("ctrl+c", "stop what is in view; twice to kill", "", a.ctrlC)
	b.Change(true, "ctrl+z", "suspend", "", func() { a.handOver(false, suspending(a.Procs)) })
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

func (a *app) mouse(msg tea.MouseMsg) {
	const notch = 3
	switch {
	case msg.Action != tea.MouseActionPress:
	case msg.Button == tea.MouseButtonWheelUp:
		a.zones.Wheel(msg.X, msg.Y, -notch)
	case msg.Button == tea.MouseButtonWheelDown:
		a.zones.Wheel(msg.X, msg.Y, notch)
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
