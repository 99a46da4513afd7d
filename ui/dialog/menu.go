package dialog

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"devtask/ui/look"
	"devtask/ui/screen"
)

// Menu lists the keys that work now, and runs the one that is chosen.
type Menu struct {
	all    func() []screen.Binding
	query  textinput.Model
	cursor look.Cursor
}

// NewMenu asks for the bindings at each step, since a run may end while it is open.
func NewMenu(all func() []screen.Binding) *Menu { return &Menu{all: all, query: NewInput("")} }

func (m *Menu) matches() []screen.Binding {
	words := strings.Fields(strings.ToLower(m.query.Value()))
	return slices.DeleteFunc(screen.Reachable(m.all()), func(b screen.Binding) bool {
		about := strings.ToLower(b.Help + " " + b.Hint + " " + b.Keys)
		return b.Keys == "?" ||
			slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(about, word) })
	})
}

// Key implements screen.Dialog.
func (m *Menu) Key(key tea.KeyMsg) (screen.Intent, bool) {
	matches, name := m.matches(), screen.NameOf(key)
	rows := map[string]int{"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1, "tab": 1, "pgup": -10, "pgdown": 10}[name]
	m.cursor.Move(rows, len(matches))
	switch {
	case name == "esc" || name == "?":
		return nil, true
	case name == "enter" && len(matches) > 0:
		return matches[m.cursor.At].Do(), true
	case rows == 0:
		m.query, _ = m.query.Update(key)
		m.cursor.At = 0
	}
	return nil, false
}

// View implements screen.Dialog. The box keeps its size while the list shrinks.
func (m *Menu) View(c screen.Canvas, room look.Rect) (string, look.Rect) {
	const keyWidth, fieldRows = 16, 2
	matches := m.matches()
	lines := make([]string, max(fieldRows, min(rowsIn(room), len(m.all())+fieldRows)))
	inner := placeOf(len(lines), room).Inner()
	m.query.Placeholder = "type to search"
	lines[0] = " > " + InputView(&m.query, inner.Width-4)
	if len(matches) == 0 {
		lines[1] = " Nothing matches."
	}
	c.OnWheel(room, func(rows int) { m.cursor.Move(rows, len(matches)) })
	from, to := m.cursor.Window(len(matches), len(lines)-fieldRows)
	for i, b := range matches[from:to] {
		lines[fieldRows+i] = c.Row(c.Accent(look.Fit(b.AllKeys(), keyWidth))+" "+b.Help, "", inner.Width,
			from+i == m.cursor.At)
		c.OnClick(inner.Row(fieldRows+i), func() screen.Intent { return screen.All{screen.Open{}, b.Do()} })
	}
	box := screen.Box{Title: "Keys"}
	if to < len(matches) {
		box.Note = c.Dim("↓ more")
	}
	return centred(c, box, lines, room)
}

// Footer implements screen.Dialog.
func (m *Menu) Footer(c screen.Canvas, _ int) string {
	return c.Hints("enter", "do it", "↑↓", "choose", "esc", "close")
}
