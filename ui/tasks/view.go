package tasks

import (
	"fmt"
	"slices"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/dialog"
	"devtask/ui/look"
	"devtask/ui/screen"
)

// Rows is how many rows the panel would like.
func (p *Panel) Rows() int { return max(1, len(p.engine.Config.Tasks)) + 2 }

// View implements screen.Model.
func (p *Panel) View(c screen.Canvas, area look.Rect) string {
	inner, all := area.Inner(), p.engine.Config.Tasks
	c.OnNotch(area, p.move)
	from, to := p.cursor.Window(len(p.matches), inner.Height)
	nameWidth := 0
	for _, one := range p.matches[from:to] {
		nameWidth = max(nameWidth, len(one.Name))
	}
	live := map[string]bool{}
	for _, run := range p.state.Live() {
		live[run.Task] = true
	}
	var lines []string
	for i, one := range p.matches[from:to] {
		sign := " "
		switch last := p.state.LastRun[one.Name]; {
		case slices.Contains(p.marked, one.Name):
			sign = c.Accent("●")
		case live[one.Name]:
			sign = c.Mark(record.Running)
		case last != nil:
			sign = c.Mark(last.Status)
		}
		about := sign + " " + text.Safe(one.Name)
		if nameWidth+14 < inner.Width && one.Desc != "" {
			about = look.Fit(about, nameWidth+4) + c.Dim(text.Safe(one.Desc))
		}
		lines = append(lines, c.Row(about, "", inner.Width, from+i == p.cursor.At && c.Focused))
		c.OnClick(inner.Row(i), screen.Does(func() { p.move(from + i - p.cursor.At) }))
	}
	box := screen.Box{Title: c.Dim("[1] ") + c.Bold("Tasks"), Focused: c.Focused}
	box.Window = screen.Window{From: from, To: to, Of: len(p.matches)}
	box.Note = c.Dim(fmt.Sprintf("%d of %d", len(p.matches), len(all)))
	if p.filtering {
		box.Title = "Filter: " + dialog.InputView(&p.filter, area.Width-16)
	}
	if len(p.marked) > 0 {
		box.Note = c.Dim(fmt.Sprintf("%d marked · ", len(p.marked))) + box.Note
	}
	if p.state.ConfigErr != nil {
		box.Note = c.Bad("the config is broken")
	}
	if len(lines) == 0 {
		lines = []string{c.Dim(" No task matches.")}
	}
	return c.Box(box, lines, area)
}
