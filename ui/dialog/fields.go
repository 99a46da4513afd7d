package dialog

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/textarea"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/ui/look"
	"devtask/ui/screen"
)

// Label names a field, and says what it is for.
type Label struct{ Name, About string }

func (l Label) view(c screen.Canvas) string {
	name := " " + c.Bold(text.Safe(l.Name))
	if c.Focused {
		name = c.Accent("›") + c.Bold(text.Safe(l.Name))
	}
	return name + "  " + c.Dim(text.Safe(l.About))
}

type textField struct {
	label Label
	input textinput.Model
	// The input drops tabs and line breaks, so a value that is not edited is kept as given.
	given, shown string
}

// Text is a field of one line.
func Text(label Label, value string) Field {
	input := NewInput(value)
	return &textField{label: label, input: input, given: value, shown: input.Value()}
}

func (f *textField) Value() string {
	if f.input.Value() == f.shown {
		return f.given
	}
	return f.input.Value()
}

func (f *textField) hints() []string { return nil }

func (f *textField) setFocus(on bool) {
	f.input.Blur()
	if on {
		f.input.Focus()
	}
}

func (f *textField) key(key tea.KeyMsg) bool {
	f.input, _ = f.input.Update(key)
	return key.Type != tea.KeyUp && key.Type != tea.KeyDown
}

func (f *textField) view(c screen.Canvas, width, _ int) []string {
	return []string{f.label.view(c), " " + c.Dim("│") + " " + InputView(&f.input, width-3)}
}

type choiceField struct {
	label   Label
	choices []string
	// at is -1 until one is chosen.
	at int
}

// Choice is a field with fixed values. Its value is empty until one is chosen.
func Choice(label Label, choices []string, value string) Field {
	return &choiceField{label: label, choices: choices, at: slices.Index(choices, value)}
}

func (f *choiceField) Value() string {
	if f.at < 0 {
		return ""
	}
	return f.choices[f.at]
}

func (f *choiceField) hints() []string { return []string{"←→", "choose"} }
func (f *choiceField) setFocus(bool)   {}

// key also goes to the next choice that starts with a letter.
func (f *choiceField) key(key tea.KeyMsg) bool {
	switch name, count := screen.NameOf(key), len(f.choices); {
	case name == "right" || name == "space":
		f.at = (f.at + 1) % count
	case name == "left":
		f.at = (max(0, f.at) - 1 + count) % count
	case key.Type == tea.KeyRunes:
		for step := 1; step <= count; step++ {
			if at := (f.at + step) % count; strings.HasPrefix(f.choices[at], string(key.Runes)) {
				f.at = at
				break
			}
		}
	default:
		return false
	}
	return true
}

func (f *choiceField) view(c screen.Canvas, width, _ int) []string {
	line, end := "", 0
	for i, choice := range f.choices {
		if i == f.at {
			line += c.Accent("● "+text.Safe(choice)) + "  "
			end = ansi.StringWidth(line)
		} else {
			line += c.Dim("○ ") + text.Safe(choice) + "  "
		}
	}
	if over := end - (width - 3); over > 0 {
		line = ansi.TruncateLeft(line, over+1, "…")
	}
	return []string{f.label.view(c), " " + c.Dim("│") + " " + look.Fit(line, width-2)}
}

type promptField struct {
	label   Label
	area    textarea.Model
	earlier func() []string
	// at is the earlier prompt that is shown, or -1 for the draft. Recalled is its text before any edit.
	at              int
	draft, recalled string
}

// Prompt is a field of several lines. Earlier returns the texts that it can recall, newest first.
func Prompt(label Label, value string, earlier func() []string) Field {
	f := &promptField{label: label, area: newArea(), earlier: earlier, at: -1}
	f.area.SetValue(value)
	return f
}

func (f *promptField) Value() string { return f.area.Value() }

func (f *promptField) hints() []string {
	if len(f.earlier()) == 0 {
		return []string{"ctrl+j", "new line"}
	}
	return []string{"ctrl+j", "new line", "↑", "earlier"}
}

func (f *promptField) setFocus(on bool) {
	f.area.Blur()
	if on {
		f.area.Focus()
	}
}

func (f *promptField) key(key tea.KeyMsg) bool {
	row, name := f.area.LineInfo(), screen.NameOf(key)
	isUntouched := f.at >= 0 && f.area.Value() == f.recalled
	atTop := f.area.Line() == 0 && row.RowOffset == 0
	switch {
	case name == "ctrl+p" || name == "up" && (isUntouched || atTop && f.at < 0):
		f.recall(f.at + 1)
	case name == "ctrl+n" || name == "down" && isUntouched:
		f.recall(f.at - 1)
	default:
		// A terminal may paste each line's end as both characters, which would count twice.
		key.Runes = []rune(strings.ReplaceAll(string(key.Runes), "\r\n", "\n"))
		f.area, _ = f.area.Update(key)
	}
	return true
}

// recall asks for the earlier prompts anew, since they are still being read when the field opens.
func (f *promptField) recall(at int) {
	earlier := f.earlier()
	at = max(-1, min(at, len(earlier)-1))
	if at == f.at {
		return
	}
	if f.at < 0 {
		f.draft = f.area.Value()
	}
	f.at = at
	if at < 0 {
		f.area.SetValue(f.draft)
		return
	}
	f.area.SetValue(earlier[at])
	f.recalled = f.area.Value()
}

func (f *promptField) view(c screen.Canvas, width, spareRows int) []string {
	const lowest, tallest = 4, 12
	rows := f.area.LineCount() + f.area.Length()/max(1, width-10)
	f.area.SetWidth(width)
	f.area.SetHeight(max(1, min(tallest, spareRows+1, max(lowest, rows))))
	// The area scrolls to its cursor only in an update, and by what it last drew.
	f.area.View()
	f.area, _ = f.area.Update(nil)
	lines := []string{f.label.view(c)}
	for line := range strings.SplitSeq(f.area.View(), "\n") {
		lines = append(lines, " "+line)
	}
	return lines
}
