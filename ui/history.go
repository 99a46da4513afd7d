package ui

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/ui/plain"
)

// historyScreen lists every run, those of other processes too.
type historyScreen struct {
	*app
	cursor
	read time.Time
}

func newHistory(a *app) *historyScreen { return &historyScreen{app: a} }

func (s *historyScreen) title() string { return "history" }

// refresh always wants more: another terminal may start a run at any time.
func (s *historyScreen) refresh() bool {
	if time.Since(s.read) > time.Second {
		var selected record.ID
		if !s.read.IsZero() && s.at < len(s.history) {
			selected = s.history[s.at].ID
		}
		s.history, _ = s.Engine.Runs()
		s.at = max(0, slices.IndexFunc(s.history, func(run history.Summary) bool { return run.ID == selected }))
		s.read = time.Now()
	}
	return true
}

func (s *historyScreen) wheel(rows int) { s.move(rows/3, len(s.history)) }

func (s *historyScreen) bindings() []binding {
	return slices.Concat([]binding{
		{"enter", "open the run", "open", func() tea.Cmd { return s.open(true) }},
		{"o", "open its output", "output", func() tea.Cmd { return s.open(false) }},
		{"g", "go to the first", "", does(func() { s.at = 0 })},
	}, listBindings(func(by int) { s.move(by, len(s.history)) }))
}

func (s *historyScreen) open(result bool) tea.Cmd {
	if s.at >= len(s.history) {
		return nil
	}
	id := s.history[s.at].ID
	if !s.board.owns(id) {
		run, err := s.Engine.Load(id)
		if err != nil {
			s.fail(err)
			return nil
		}
		s.board.store(run)
	}
	if result && s.board.run(id).Status != record.Running {
		return s.push(newResult(s.app, id))
	}
	return s.push(newRunScreen(s.app, nil, id))
}

func (s *historyScreen) body(width, height int) []string {
	t := s.Theme
	lines := []string{" There are no runs yet."}
	if len(s.history) > 0 {
		lines = nil
	}
	from, to := s.window(len(s.history), height-2)
	for i, run := range s.history[from:to] {
		name := t.Bold(fit(text.Safe(run.Task), max(8, width/7)))
		status := t.For(run.Status)(fit(string(run.Status), 12))
		took := fit(plain.Took(run.Status, run.StartedAt, run.Duration), 7)
		line := s.mark(run.Status) + " " + t.Dim(string(run.ID)) + " " + name + " " + status + took
		if width >= 110 {
			line += fit(text.Safe(run.Place()), 26)
		}
		line += plain.Outcome(run.Result, run.HasResult)
		lines = append(lines, s.row(line, t.Dim(text.Ago(time.Since(run.StartedAt))), width-2, from+i == s.at))
	}
	return box{title: "Runs", note: text.Count(len(s.history), "run"), focused: true}.draw(t, lines, width, height)
}
