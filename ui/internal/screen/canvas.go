package screen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/spinner"
	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"devtask/task/record"
	"devtask/ui/internal/look"
	"devtask/ui/logview"
	"devtask/ui/plain"
	"devtask/ui/theme"
)

// Canvas is what a model draws with.
type Canvas struct {
	theme.Theme
	// Focused is set for the model that has the keys.
	Focused bool
	// Animated allows spinners and clocks, which repaint by themselves. Frame counts their steps.
	Animated bool
	Frame    int
	Zones    *Zones
}

// Zones are the parts of a frame that take the mouse. A later one lies over an earlier.
type Zones []zone

type zone struct {
	area  look.Rect
	click func() Intent
	wheel func(rows int)
}

// OnClick makes an area take clicks.
func (c Canvas) OnClick(area look.Rect, click func() Intent) {
	*c.Zones = append(*c.Zones, zone{area: area, click: click})
}

// OnWheel makes an area scroll, down if rows is positive.
func (c Canvas) OnWheel(area look.Rect, wheel func(rows int)) {
	*c.Zones = append(*c.Zones, zone{area: area, wheel: wheel})
}

// Click clicks a cell.
func (z Zones) Click(x, y int) Intent {
	for _, one := range slices.Backward(z) {
		if one.click != nil && one.area.Has(x, y) {
			return one.click()
		}
	}
	return nil
}

// Wheel turns the wheel over a cell.
func (z Zones) Wheel(x, y, rows int) {
	for _, one := range slices.Backward(z) {
		if one.wheel != nil && one.area.Has(x, y) {
			one.wheel(rows)
			return
		}
	}
}

// Sign is the mark of a status. What waits for the user has one of its own.
func (c Canvas) Sign(status record.Status, waiting bool) string {
	switch frames := spinner.MiniDot.Frames; {
	case status == record.Running && waiting:
		return c.Warn("?")
	case status == record.Running && c.Animated:
		return c.Accent(frames[c.Frame%len(frames)])
	}
	return c.Mark(status)
}

// Row is a line of a list. The one under the cursor has an arrow, and with the focus a bar.
func (c Canvas) Row(left, right string, width int, selected bool) string {
	switch {
	case selected && c.Focused:
		return c.Selected("›" + ansi.Strip(look.Spread(left, right, width-1)))
	case selected:
		return c.Accent("›") + look.Spread(left, right, width-1)
	}
	return " " + look.Spread(left, right, width-1)
}

// Counts are the lines added and removed.
func (c Canvas) Counts(added, removed int) string {
	short := func(n int) string {
		if n >= 10_000 {
			return fmt.Sprintf("%dk", n/1000)
		}
		return fmt.Sprint(n)
	}
	var counts []string
	if added > 0 {
		counts = append(counts, c.Good("+"+short(added)))
	}
	if removed > 0 {
		counts = append(counts, c.Bad("-"+short(removed)))
	}
	return strings.Join(counts, " ")
}

// Bar shows a share between 0 and 1.
func (c Canvas) Bar(share float64, cells int) string {
	full := max(0, min(cells, int(share*float64(cells))))
	return c.Accent(strings.Repeat("━", full)) + c.Dim(strings.Repeat("─", cells-full))
}

// Box is a border around lines. The one in focus has a heavier line, and not only another colour.
type Box struct {
	Title, Note string
	Focused     bool
	// Grave is for an error, or a question about the user's files.
	Grave bool
	// Window draws a scroll bar, unless it has all.
	Window Window
}

// Window is the part of a list or a text that is in sight.
type Window struct{ From, To, Of int }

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
	if b.Grave {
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
	body := look.Beside(strings.Join(left, "\n"), look.Fill(lines, area.Inner()), strings.Join(right, "\n"))
	return look.Stack(edge(b.Title, lipgloss.Top), body, edge(b.Note, lipgloss.Bottom))
}

// Hints are keys with their words, as in a footer.
func (c Canvas) Hints(keysAndWords ...string) string {
	line := ""
	for pair := range slices.Chunk(keysAndWords, 2) {
		line += " " + c.Accent(pair[0]) + " " + pair[1] + " "
	}
	return line
}

// Details are the lines of a verdict below its headline. A screen has keys for a patch, and
// needs no path to it.
func (c Canvas) Details(run record.Run) []string {
	if run.Result != nil && run.Result.Patch != "" {
		run.Result = new(*run.Result)
		run.Result.Patch = "a patch"
	}
	return plain.Details(c.Theme, run, true)
}

// WindowOf is what the last Render of a view has shown.
func WindowOf(v *logview.View) Window {
	first, end := v.Span()
	numbers := v.Numbers()
	if len(numbers) == 0 {
		return Window{}
	}
	return Window{From: numbers[0] - first, To: numbers[len(numbers)-1] + 1 - first, Of: end - first}
}
