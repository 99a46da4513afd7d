package screen

import (
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"devtask/ui/logview"
	"devtask/ui/look"
)

// Box is a border around lines. The one in focus has a heavier line, and not only another colour.
type Box struct {
	Title, Note string
	Focused     bool
	// IsWarning is for an error, or a question about the user's files.
	IsWarning bool
	// Window draws a scroll bar, unless it has all.
	Window Window
}

// Window is the part of a list or a text that is in sight.
type Window struct{ From, To, Of int }

// WindowOf is what the last Render of a view has shown.
func WindowOf(v *logview.View) Window {
	first, end := v.Span()
	numbers := v.Numbers()
	if len(numbers) == 0 {
		return Window{}
	}
	return Window{From: numbers[0] - first, To: numbers[len(numbers)-1] + 1 - first, Of: end - first}
}

// thumb is where the scroll bar lies in some rows.
func (w Window) thumb(rows int) (first, end int) {
	if w.To-w.From >= w.Of {
		return 0, 0
	}
	size := max(1, rows*(w.To-w.From)/w.Of)
	first = (rows - size) * w.From / (w.Of - (w.To - w.From))
	return first, first + size
}

// Box draws a box that fills an area.
func (c Canvas) Box(b Box, lines []string, area look.Rect) string {
	if area.Width < 6 || area.Height < 3 {
		return look.Fill(lines, area)
	}
	border, tint := lipgloss.RoundedBorder(), c.Dim
	if b.Focused {
		border, tint = lipgloss.ThickBorder(), c.Accent
	}
	if b.IsWarning {
		tint = c.Bad
	}
	// lipgloss has neither a faint border nor a label in one, so the edges are blocks of their own.
	edge := func(label string, at lipgloss.Position) string {
		if label != "" {
			label = " " + ansi.Truncate(label, area.Width-6, "…") + " "
		}
		rule := area.Width - 3 - ansi.StringWidth(label)
		if at == lipgloss.Top {
			return tint(border.TopLeft+border.Top) + label + tint(strings.Repeat(border.Top, rule)+border.TopRight)
		}
		return tint(border.BottomLeft+strings.Repeat(border.Bottom, rule)) + label +
			tint(border.Bottom+border.BottomRight)
	}
	left := slices.Repeat([]string{tint(border.Left)}, area.Height-2)
	right := slices.Clone(left)
	for row, end := b.Window.thumb(len(right)); row < end; row++ {
		right[row] = tint("█")
	}
	body := look.JoinHorizontal(strings.Join(left, "\n"), look.Fill(lines, area.Inner()), strings.Join(right, "\n"))
	return look.JoinVertical(edge(b.Title, lipgloss.Top), body, edge(b.Note, lipgloss.Bottom))
}
