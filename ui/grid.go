package ui

import (
	"fmt"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/plain"
)

const cellWidth = 12

// gridScreen shows --each: a row for each commit, and a column for each task.
type gridScreen struct {
	*app
	cursor
	columns cursor
	ids     []record.ID
	tasks   int
}

func newGrid(a *app, c *call) *gridScreen {
	s := &gridScreen{app: a, ids: c.runIDs()}
	first := a.board.run(s.ids[0]).Base.Commit
	for s.tasks < len(s.ids) && a.board.run(s.ids[s.tasks]).Base.Commit == first {
		s.tasks++
	}
	return s
}

func (s *gridScreen) commits() int { return len(s.ids) / s.tasks }

func (s *gridScreen) title() string { return "each of " + text.Count(s.commits(), "commit") }

func (s *gridScreen) refresh() bool { return false }

func (s *gridScreen) wheel(rows int) { s.move(rows/3, s.commits()) }

func (s *gridScreen) bindings() []binding {
	id := s.ids[s.at*s.tasks+s.columns.at]
	return slices.Concat([]binding{
		{"enter", "open this cell's log", "log", func() tea.Cmd { return s.push(newRunScreen(s.app, nil, id)) }},
		{"left h", "previous task", "", does(func() { s.columns.move(-1, s.tasks) })},
		{"right l", "next task", "", does(func() { s.columns.move(1, s.tasks) })},
	}, listBindings(func(by int) { s.move(by, s.commits()) }))
}

func (s *gridScreen) body(width, height int) []string {
	t := s.Theme
	runs := make([]record.Run, len(s.ids))
	for i, id := range s.ids {
		runs[i] = s.board.run(id)
	}
	left, right := s.columns.window(s.tasks, max(1, (width-24)/cellWidth))
	subjectWidth := min(60, width-2-(right-left)*cellWidth)
	header := fit(" commit", subjectWidth)
	for _, run := range runs[left:right] {
		header += fit(" "+text.Safe(run.Task), cellWidth)
	}
	lines := []string{t.Bold(header)}
	from, to := s.window(s.commits(), height-3)
	for row := from; row < to; row++ {
		base := runs[row*s.tasks].Base
		line := fit(" "+t.Dim(base.Commit.Short())+" "+text.Safe(base.Subject), subjectWidth-1) + " "
		for column := left; column < right; column++ {
			run := runs[row*s.tasks+column]
			status := statusOf(run)
			detail := timing(status, run.StartedAt, run.Duration)
			if run.MemoOf != "" {
				detail = "memo"
			}
			line += s.row(s.mark(status)+" "+detail, "", cellWidth, row == s.at && column == s.columns.at)
		}
		lines = append(lines, line)
	}
	over := slices.DeleteFunc(slices.Clone(runs), func(run record.Run) bool { return run.Status == record.Running })
	frame := box{title: "Commits", note: fmt.Sprintf("%d of %d done", len(over), len(runs)), focused: true}
	if len(over) > 0 {
		frame.title += ": " + plain.Tally(t, over)
	}
	return frame.draw(t, lines, width, height)
}
