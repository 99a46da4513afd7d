package screen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/spinner"
	"github.com/charmbracelet/x/ansi"

	"devtask/task/record"
	"devtask/ui/look"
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

// StatusSymbol is the mark of a status. What waits for the user has one of its own.
func (c Canvas) StatusSymbol(status record.Status, waiting bool) string {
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
		return c.Selected("›" + ansi.Strip(look.AlignEnds(left, right, width-1)))
	case selected:
		return c.Accent("›") + look.AlignEnds(left, right, width-1)
	}
	return " " + look.AlignEnds(left, right, width-1)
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

// Hints are keys with their words, as in a footer.
func (c Canvas) Hints(keysAndWords ...string) string {
	line := ""
	for pair := range slices.Chunk(keysAndWords, 2) {
		line += " " + c.Accent(pair[0]) + " " + pair[1] + " "
	}
	return line
}

// Clip keeps the first of some lines, and marks the last of those if there were more.
func (c Canvas) Clip(lines []string, most, width int) []string {
	if len(lines) <= most {
		return lines
	}
	if most <= 0 {
		return nil
	}
	return append(lines[:most-1], look.AlignEnds(lines[most-1], c.Dim("…"), width))
}

// Details are the lines of a verdict below its headline. A screen has keys for a patch, and
// needs no path to it.
func (c Canvas) Details(run record.Run) []string {
	if run.Result != nil && run.Result.Patch != "" {
		run.Result = new(*run.Result)
		run.Result.Patch = "a patch"
	}
	var lines []string
	for _, line := range plain.Details(c.Theme, run, true) {
		if line = InKeys(line); strings.TrimSpace(ansi.Strip(line)) != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// WheelRows is how many rows one step of the wheel scrolls.
const WheelRows = 3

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

// OnWheelStep makes an area move through a list, one item for each step of the wheel.
func (c Canvas) OnWheelStep(area look.Rect, move func(by int)) {
	c.OnWheel(area, func(rows int) { move(rows / WheelRows) })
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
