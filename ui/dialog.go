package ui

import (
	"slices"
	"strings"

	caret "github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
)

// dialog is a message, a question for yes or no, or a question for a line of text.
type dialog struct {
	heading string
	lines   []string
	// styled lines are our own; others are made inert.
	styled bool
	// grave marks an error, or a question about the user's files.
	grave bool
	// inline puts the question in the footer.
	inline bool
	// confirm is nil for a message. A question for yes takes y, and never Enter,
	// so that a key pressed twice cannot answer it.
	confirm func(answer string) tea.Cmd
	// required refuses an empty answer.
	required bool

	input  *textinput.Model
	offset int
}

// ask opens a dialog that takes a line of text.
func (a *app) ask(d *dialog, initial string) {
	input := textinput.New()
	input.Prompt = ""
	input.CharLimit = 4096
	input.KeyMap.Paste.SetEnabled(false) // it would run a clipboard tool
	input.Cursor.SetMode(caret.CursorHide)
	input.SetValue(initial)
	input.Focus()
	d.input = &input
	a.dialog = d
}

// scrollKeys say by how many rows a key scrolls a dialog.
var scrollKeys = map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -10, "pgdown": 10}

func (d *dialog) key(a *app, msg tea.KeyMsg) tea.Cmd {
	name := msg.String()
	switch rows := scrollKeys[name]; {
	case name == "esc" || name == "ctrl+c":
		a.dialog = nil
	case d.input != nil && name == "enter":
		if answer := d.input.Value(); !d.required || strings.TrimSpace(answer) != "" {
			a.dialog = nil
			return d.confirm(answer)
		}
	case d.input != nil:
		*d.input, _ = d.input.Update(msg)
	case rows != 0:
		d.scroll(rows)
	default:
		a.dialog = nil
		if d.confirm != nil && (name == "y" || name == "Y") {
			return d.confirm("")
		}
	}
	return nil
}

func (d *dialog) scroll(rows int) { d.offset = max(0, d.offset+rows) }

func (d *dialog) hints() string {
	switch {
	case d.input != nil:
		return "enter confirm   esc cancel"
	case d.confirm != nil:
		return "y yes   any other key no"
	default:
		return "↑↓ scroll   any other key close"
	}
}

// field draws the answer with its cursor in sight.
func (d *dialog) field(width int) string {
	value := append([]rune(d.input.Value()), ' ')
	at := d.input.Position()
	before := text.Safe(string(value[:at]))
	before = ansi.TruncateLeft(before, ansi.StringWidth(before)-width+2, "…")
	return before + "\x1b[7m" + text.Safe(string(value[at])) + ansi.ResetStyle + text.Safe(string(value[at+1:]))
}

// over draws the dialog in the middle of a body.
func (d *dialog) over(a *app, body []string) []string {
	width := min(a.width, 80)
	lines := make([]string, len(d.lines))
	for i, line := range d.lines {
		if !d.styled {
			line = text.SafeLines(line)
		}
		lines[i] = " " + line
	}
	lines = wrap(lines, width-3)
	var question []string
	if d.input != nil {
		question = []string{"", " > " + d.field(width-6)}
	} else if d.confirm != nil {
		question = []string{"", " " + a.Theme.Bold("Go ahead? [y/N]")}
	}
	room := max(0, len(body)-2-len(question))
	d.offset = min(d.offset, max(0, len(lines)-room))
	frame := box{title: a.Theme.Bold(d.heading), focused: true}
	if d.offset+room < len(lines) {
		frame.note = "more below"
	}
	if d.grave {
		frame.style = a.Theme.Bad
	}
	lines = append(lines[d.offset:min(len(lines), d.offset+room)], question...)
	drawn := frame.draw(a.Theme, lines, width, len(lines)+2)
	left, top := (a.width-width)/2, (len(body)-len(drawn))/2
	for i := range body {
		if i >= top && i < top+len(drawn) {
			body[i] = strings.Repeat(" ", left) + drawn[i-top]
		} else {
			body[i] = a.Theme.Dim(ansi.Strip(body[i]))
		}
	}
	return body
}

// askWords asks for a list of words.
func (a *app) askWords(heading string, lines, initial []string, then func([]string) tea.Cmd) {
	d := &dialog{heading: heading, lines: lines}
	d.confirm = func(answer string) tea.Cmd {
		words, err := text.Split(answer)
		if err == nil {
			return then(words)
		}
		d.lines = slices.Concat(lines, []string{"A quote is not closed."})
		a.dialog = d
		return nil
	}
	a.ask(d, text.Quote(initial...))
}
