package dialog

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/text"
	"devtask/ui/look"
	"devtask/ui/screen"
)

// Question is a message, with keys for its answers. Any other key closes it. Enter is never an
// answer, so that a key pressed twice cannot give one.
type Question struct {
	Heading string
	// Lines may have control characters, which are escaped.
	Lines     []string
	IsWarning bool
	Answers   []screen.Binding

	isYesOrNo bool
	offset    int
}

// Message is a question with no answers.
func Message(heading string, lines ...string) *Question {
	return &Question{Heading: heading, Lines: lines}
}

// Confirm asks for y.
func Confirm(heading, question string, then func() screen.Intent) *Question {
	answers := []screen.Binding{{Keys: "y Y", Hint: "yes", Do: then}}
	return &Question{Heading: heading, Lines: []string{question}, Answers: answers, isYesOrNo: true}
}

// Key implements screen.Dialog.
func (q *Question) Key(key tea.KeyMsg) (screen.Intent, bool) {
	name := screen.NameOf(key)
	if answer, found := screen.Find(q.Answers, name); found {
		return answer.Do(), true
	}
	rows := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -10, "pgdown": 10}[name]
	q.scroll(rows)
	return nil, rows == 0
}

func (q *Question) scroll(rows int) { q.offset = max(0, q.offset+rows) }

// View implements screen.Dialog.
func (q *Question) View(c screen.Canvas, room look.Rect) (string, look.Rect) {
	c.OnWheel(room, q.scroll)
	var answers []string
	if len(q.Lines) > 0 && len(q.Answers) > 0 {
		answers = []string{""}
	}
	for _, answer := range q.Answers {
		line := " " + c.Accent(answer.Key()) + "  " + text.Safe(answer.Help)
		if q.isYesOrNo {
			line = " " + c.Bold("Go ahead? [y/N]")
		}
		answers = append(answers, line)
	}
	var lines []string
	if len(q.Lines) > 0 {
		lines = padded([]string{text.SafeLines(strings.Join(q.Lines, "\n"))}, widthIn(room))
	}
	rows := max(0, rowsIn(room)-len(answers))
	q.offset = min(q.offset, max(0, len(lines)-rows))
	box := screen.Box{Title: q.Heading, IsWarning: q.IsWarning}
	if q.offset+rows < len(lines) {
		box.Note = c.Dim("↓ more")
	}
	return centred(c, box, slices.Concat(lines[q.offset:min(len(lines), q.offset+rows)], answers), room)
}

// Footer implements screen.Dialog.
func (q *Question) Footer(c screen.Canvas, _ int) string {
	if len(q.Answers) == 0 {
		return c.Hints("esc", "close")
	}
	line := ""
	for _, answer := range q.Answers {
		line += c.Hints(answer.Key(), answer.Hint)
	}
	return line + c.Hints("esc", "close")
}
