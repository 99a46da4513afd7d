package ui

import (
	"reflect"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/ui/output"
	"devtask/ui/screen"
)

// wordPause is the longest wait between two keys of one sentence.
const wordPause = 800 * time.Millisecond

// noteInputClosed notes the moment at which a stage that the user was typing to stops taking keys.
func (a *app) noteInputClosed() {
	if a.typingPage() == nil && !a.typedAt.IsZero() {
		if time.Since(a.typedAt) < output.TypingPause {
			a.inputClosedAt = time.Now()
		}
		a.typedAt = time.Time{}
	}
}

// keys sends what was typed to the stage that takes keys, or else to key, one at a time.
func (a *app) keys(msg tea.KeyMsg) {
	if page := a.typingPage(); page != nil {
		a.statusLine, a.typedAt = "", time.Now()
		if msg.String() == output.LeaveKey {
			a.typedAt = time.Time{}
		}
		a.handleIntent(page.Pass(msg))
		return
	}
	// What was meant for that stage must not act as commands: "stay" would apply its result.
	isText := msg.Type == tea.KeyRunes || msg.Type == tea.KeySpace || msg.Type == tea.KeyEnter
	if isText && time.Since(a.inputClosedAt) < wordPause {
		a.inputClosedAt, a.statusLine = time.Now(), "The stage no longer takes keys, so those were dropped."
		return
	}
	a.inputClosedAt = time.Time{}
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
	if page := a.typingPage(); page != nil && value.IsValid() && value.Type().Name() == "unknownCSISequenceMsg" {
		a.handleIntent(page.PassRaw(slices.Clone(value.Bytes())))
	}
}

// key offers a key to the dialog, or else to a filter that is open, the bindings, and a filter that it would open.
func (a *app) key(msg tea.KeyMsg) {
	name := screen.NameOf(msg)
	a.statusLine = ""
	if a.dialog != nil && name != "ctrl+z" {
		a.keyToDialog(msg)
		// Where one call has the screen, Ctrl-C goes on to stop that.
		if name != "ctrl+c" || a.Call == nil {
			return
		}
	}
	typist, takesText := a.focused().(screen.TextInput)
	if takesText && name != "ctrl+c" {
		isUsed := typist.Typed(msg)
		if isUsed {
			return
		}
	}
	// 1 leads to the tasks. For one who is there already, it must not start a filter.
	isSpent := name == "1" && a.focus == onTasks
	if b, found := screen.Find(a.bindings(), name); found {
		a.handleIntent(b.Do())
	} else if a.focus == onTasks && !isSpent {
		a.tasks.TypedUnbound(msg)
	}
}

func (a *app) keyToDialog(msg tea.KeyMsg) {
	if msg.String() == "ctrl+c" {
		msg = tea.KeyMsg{Type: tea.KeyEsc}
	}
	open := a.dialog
	intent, isOver := open.Key(msg)
	if isOver && a.dialog == open {
		a.dialog = nil
	}
	a.handleIntent(intent)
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

func (a *app) mouse(msg tea.MouseMsg) {
	switch {
	case msg.Action != tea.MouseActionPress:
	case msg.Button == tea.MouseButtonWheelUp:
		a.zones.Wheel(msg.X, msg.Y, -screen.WheelRows)
	case msg.Button == tea.MouseButtonWheelDown:
		a.zones.Wheel(msg.X, msg.Y, screen.WheelRows)
	case msg.Button == tea.MouseButtonLeft:
		a.statusLine, a.typedAt = "", time.Time{}
		if a.dialog == nil && a.isDashboard() {
			a.focusAt(msg.X, msg.Y)
		}
		a.handleIntent(a.zones.Click(msg.X, msg.Y))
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
