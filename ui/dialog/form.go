package dialog

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/text"
	"devtask/ui/look"
	"devtask/ui/screen"
)

// Field is a part of a form.
type Field interface {
	Value() string
	setFocus(bool)
	// key reports whether the field has used it.
	key(tea.KeyMsg) bool
	view(c screen.Canvas, width, spareRows int) []string
	hints() []string
}

// Form is several fields. Enter sends it from any of them.
type Form struct {
	Heading string
	// Verb is what the footer says of Enter, if not "run".
	Verb   string
	Fields []Field
	// Send keeps the form open if it returns an error.
	Send func() (screen.Intent, error)
	// Cancelled, if set, is called when the form closes unsent.
	Cancelled func()

	at  int
	err error
}

// Open opens the form at one of its fields.
func (f *Form) Open(first Field) screen.Intent {
	f.Focus(first)
	return screen.Open{Dialog: f}
}

// Focus gives a field the keys.
func (f *Form) Focus(field Field) {
	f.at = max(0, slices.Index(f.Fields, field))
	for i, one := range f.Fields {
		one.setFocus(i == f.at)
	}
}

// Key implements screen.Dialog.
func (f *Form) Key(key tea.KeyMsg) (then screen.Intent, isOver bool) {
	f.err = nil
	switch name := screen.NameOf(key); name {
	case "esc":
		if f.Cancelled != nil {
			f.Cancelled()
		}
		return nil, true
	case "enter":
		then, f.err = f.Send()
		return then, f.err == nil
	case "tab":
		f.step(1)
	case "shift+tab":
		f.step(-1)
	default:
		isUsed := f.Fields[f.at].key(key)
		if !isUsed {
			f.step(map[string]int{"down": 1, "up": -1}[name])
		}
	}
	return nil, false
}

func (f *Form) step(by int) { f.Focus(f.Fields[(f.at+by+len(f.Fields))%len(f.Fields)]) }

// View implements screen.Dialog.
func (f *Form) View(c screen.Canvas, room look.Rect) (string, look.Rect) {
	width := widthIn(room)
	var complaint []string
	if f.err != nil {
		complaint = padded([]string{c.Bad(text.Safe(f.err.Error()))}, width)
	}
	rows := max(1, rowsIn(room)-len(complaint))
	var lines []string
	var owners []Field
	first := 0
	for i, field := range f.Fields {
		c.Focused = i == f.at
		for _, line := range field.view(c, width-3, rows-2*len(f.Fields)) {
			lines, owners = append(lines, line), append(owners, field)
		}
		if c.Focused {
			first = max(0, len(lines)-rows)
		}
	}
	last := min(len(lines), first+rows)
	block, area := centred(c, screen.Box{Title: f.Heading}, slices.Concat(lines[first:last], complaint), room)
	for i, owner := range owners[first:last] {
		c.OnClick(area.Inner().Row(i), screen.Does(func() { f.Focus(owner) }))
	}
	return block, area
}

// Footer implements screen.Dialog.
func (f *Form) Footer(c screen.Canvas, _ int) string {
	hints := slices.Concat([]string{"enter", cmp.Or(f.Verb, "run")}, f.Fields[f.at].hints())
	if len(f.Fields) > 1 {
		hints = append(hints, "tab", "next field")
	}
	return c.Hints(append(hints, "esc", "cancel")...)
}
