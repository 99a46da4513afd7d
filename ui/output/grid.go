package output

import (
	"fmt"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/look"
	"devtask/ui/plain"
	"devtask/ui/screen"
)

const cellWidth = 12

// Grid shows --each: a row for each commit, and a column for each task.
type Grid struct {
	state         *board.State
	ids           []record.ID
	tasks         int
	rows, columns look.Cursor
}

// NewGrid returns a grid, which has yet to get a state.
func NewGrid(ids []record.ID) *Grid { return &Grid{ids: ids} }

// Update implements screen.Model.
func (g *Grid) Update(msg tea.Msg) screen.Intent {
	if state, ok := msg.(*board.State); ok {
		g.state = state
		for g.tasks < len(g.ids) && g.base(g.tasks).Commit == g.base(0).Commit {
			g.tasks++
		}
	}
	return nil
}

func (g *Grid) base(at int) record.Base {
	if base := g.state.Run(g.ids[at]).Base; base != nil {
		return *base
	}
	return record.Base{}
}

func (g *Grid) commits() int { return len(g.ids) / g.tasks }

func (g *Grid) moveRow(by int) { g.rows.Move(by, g.commits()) }

// Title implements screen.Page.
func (g *Grid) Title(screen.Canvas) string { return "each of " + text.Count(g.commits(), "commit") }

// Address implements screen.Page.
func (g *Grid) Address() screen.Address { return screen.At(screen.Grid, g.ids...) }

// Current implements screen.Page.
func (g *Grid) Current() record.ID { return g.ids[g.rows.At*g.tasks+g.columns.At] }

// InView implements screen.Page.
func (g *Grid) InView() []record.ID { return g.ids }

// IsLive implements screen.Page.
func (g *Grid) IsLive() bool {
	return slices.ContainsFunc(g.ids, func(id record.ID) bool { return g.state.Run(id).IsLive() })
}

// IsZoomed implements screen.Page.
func (*Grid) IsZoomed() bool { return false }

// Actions implements screen.Page.
func (*Grid) Actions() []screen.Binding { return nil }

// Close implements screen.Page.
func (*Grid) Close() {}

// Bindings implements screen.Model.
func (g *Grid) Bindings() []screen.Binding {
	var b screen.Bindings
	b.Offer(true, "enter", "open this cell's log", "log", screen.Show(screen.At(screen.Output, g.Current())))
	b.Change(g.tasks > 1, "left h", "previous task", "", func() { g.columns.Move(-1, g.tasks) })
	b.Change(g.tasks > 1, "right l", "next task", "", func() { g.columns.Move(1, g.tasks) })
	b.Moves(g.commits(), g.moveRow)
	return b
}

// View implements screen.Model.
func (g *Grid) View(c screen.Canvas, area look.Rect) string {
	inner := area.Inner()
	c.OnWheelStep(area, g.moveRow)
	left, right := g.columns.Window(g.tasks, max(1, (inner.Width-22)/cellWidth))
	subjectWidth := min(60, inner.Width-(right-left)*cellWidth)
	header := look.Fit(" commit", subjectWidth)
	for _, id := range g.ids[left:right] {
		header += look.Fit(" "+text.Safe(g.state.Run(id).Task), cellWidth)
	}
	lines := []string{c.Bold(header)}
	from, to := g.rows.Window(g.commits(), max(0, inner.Height-1))
	for row := from; row < to; row++ {
		base := g.base(row * g.tasks)
		line := look.Fit(" "+c.Dim(base.Commit.Short())+" "+text.Safe(base.Subject), subjectWidth-1) + " "
		c.OnClick(inner.Row(len(lines)), screen.Does(func() { g.rows.At = row }))
		for column := left; column < right; column++ {
			run := g.state.Run(g.ids[row*g.tasks+column])
			detail := timing(c, run.Shown(), run.StartedAt, run.Duration)
			if run.MemoOf != "" {
				detail = "memo"
			}
			line += c.Row(c.StatusSymbol(run.Shown(), false)+" "+detail, "", cellWidth,
				row == g.rows.At && column == g.columns.At)
			_, cell := inner.Row(len(lines)).CutLeft(subjectWidth + (column-left)*cellWidth)
			c.OnClick(cell, screen.Does(func() { g.rows.At, g.columns.At = row, column }))
		}
		lines = append(lines, line)
	}
	var over []record.Run
	for _, id := range g.ids {
		if run := g.state.Run(id); !run.IsLive() {
			over = append(over, run.Run)
		}
	}
	box := screen.Box{
		Title:   "Commits",
		Note:    c.Dim(fmt.Sprintf("%d of %d done", len(over), len(g.ids))),
		Focused: c.Focused,
	}
	if len(over) > 0 {
		box.Title += ": " + plain.Tally(c.Theme, over)
	}
	return c.Box(box, lines, area)
}
