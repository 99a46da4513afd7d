package dialog

import (
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/text"
	"devtask/ui/look"
	"devtask/ui/screen"
)

// Line asks for one line of text.
type Line struct {
	Heading, Question string
	IsWarning         bool
	// Inline asks in the footer, and covers nothing.
	Inline bool
	// OnSubmit gets the answer. An error keeps the dialog open.
	OnSubmit func(answer string) (screen.Intent, error)

	input textinput.Model
	err   error
}

// Ask opens a Line that starts with some text.
func Ask(l Line, initial string) screen.Intent {
	l.input = NewInput(initial)
	return screen.Open{Dialog: &l}
}

// AskWords asks for a list of words.
func AskWords(heading, question string, initial []string, then func([]string) screen.Intent) screen.Intent {
	split := func(answer string) (screen.Intent, error) {
		words, err := text.Split(answer)
		if err != nil {
			return nil, InputError("A quote is not closed.")
		}
		return then(words), nil
	}
	return Ask(Line{Heading: heading, Question: question, OnSubmit: split}, text.Quote(initial...))
}

// InputError says what is wrong with an answer.
type InputError string

func (c InputError) Error() string { return string(c) }

// Key implements screen.Dialog.
func (l *Line) Key(key tea.KeyMsg) (then screen.Intent, isOver bool) {
	switch key.Type {
	case tea.KeyEsc:
		return nil, true
	case tea.KeyEnter:
		then, l.err = l.OnSubmit(l.input.Value())
		return then, l.err == nil
	default:
		l.input, _ = l.input.Update(key)
		return nil, false
	}
}

// View implements screen.Dialog.
func (l *Line) View(c screen.Canvas, room look.Rect) (string, look.Rect) {
	if l.Inline {
		return "", look.Rect{}
	}
	width := widthIn(room)
	field := []string{"", " > " + InputView(&l.input, width-6)}
	if l.err != nil {
		field = append(field, padded([]string{c.Bad(text.Safe(l.err.Error()))}, width)...)
	}
	lines := padded([]string{text.SafeLines(l.Question)}, width)
	lines = lines[:max(0, min(len(lines), rowsIn(room)-len(field)))]
	return centred(c, screen.Box{Title: l.Heading, IsWarning: l.IsWarning}, append(lines, field...), room)
}

// Footer implements screen.Dialog.
func (l *Line) Footer(c screen.Canvas, width int) string {
	if l.Inline {
		return " " + l.Heading + ": " + InputView(&l.input, width-len(l.Heading)-4)
	}
	return c.Hints("enter", "confirm", "esc", "cancel")
}
