package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/logview"
)

// resultScreen shows what a run did, and offers what can be done with it.
type resultScreen struct {
	*app
	cursor
	id  record.ID
	run record.Run
	// choice is an index into choices. The first changes nothing.
	choice int
	marked []string

	loading chan changes
	changes
}

func newResult(a *app, id record.ID) *resultScreen {
	s := &resultScreen{app: a, id: id, run: a.board.run(id), loading: make(chan changes, 1)}
	s.reload()
	a.board.work.Go(func() { s.loading <- s.load() })
	return s
}

func (s *resultScreen) reload() {
	if run, err := s.Engine.Load(s.id); err == nil {
		s.run = run
		s.choice = 0
		s.board.store(run)
	}
}

func (s *resultScreen) refresh() bool {
	select {
	case s.changes = <-s.loading:
		s.reload() // reading an orphan's changes has saved it
	default:
	}
	return s.diff == nil
}

func (s *resultScreen) title() string {
	return fmt.Sprintf("result of %s %s", s.Theme.Bold(text.Safe(s.run.Task)), s.Theme.Dim("run "+string(s.id)))
}

func (s *resultScreen) wheel(rows int) {
	if s.diff != nil {
		s.diff.Scroll(rows)
	}
}

func (s *resultScreen) choose(by int) {
	s.choice = (s.choice + by + len(s.choices())) % len(s.choices())
}

func (s *resultScreen) showFile(by int) {
	s.move(by, len(s.files))
	if len(s.files) > 0 {
		if start, found := s.starts[s.files[s.at].Path]; found {
			s.diff.Show(start)
		}
	}
}

func (s *resultScreen) markFile() {
	if len(s.files) == 0 {
		return
	}
	s.marked = toggled(s.marked, s.files[s.at].Path)
	s.showFile(1)
}

func (s *resultScreen) bindings() []binding {
	choices := s.choices()
	own := slices.Clone(choices)
	for i := range own {
		own[i].hint = "" // they have a row of their own
	}
	own = append(own,
		binding{"enter", "take the chosen action", "choose", choices[min(s.choice, len(choices)-1)].do},
		binding{"right l tab", "next action", "", does(func() { s.choose(1) })},
		binding{"left h shift+tab", "previous action", "", does(func() { s.choose(-1) })},
	)
	if len(s.files) == 0 {
		return own
	}
	return slices.Concat(own, []binding{
		{"down j", "next file", "file", does(func() { s.showFile(1) })},
		{"up k", "previous file", "", does(func() { s.showFile(-1) })},
		{"space", "mark a file for retry", "mark", does(s.markFile)},
	}, s.viewBindings(func() *logview.View { return s.diff }))
}

func (s *resultScreen) body(width, height int) []string {
	t := s.Theme
	top := verdictLines(t, s.run, width)
	if s.run.HasChanges() {
		top = top[:min(len(top), max(1, height*2/5))]
	}
	line := ""
	for i, choice := range s.choices() {
		key := strings.Fields(choice.keys)[0]
		label := " " + t.Accent(key) + " " + choice.hint + " "
		if i == s.choice {
			label = t.Selected("›" + key + " " + choice.hint + " ")
		}
		if ansi.StringWidth(line+label) > width {
			top = append(top, line)
			line = ""
		}
		line += label
	}
	top = append(top, line)
	height -= len(top)
	if s.diff == nil || len(s.files) == 0 || height < 3 {
		return append(top, wrap([]string{"", " " + t.Dim(s.nothingToShow())}, width)...)
	}
	side := sideWidth(width)
	lines := s.diff.Render(width-side-2, height-2)
	diff := box{title: "Diff", note: s.diff.Position(), focused: true}.draw(t, lines, width-side, height)
	if side == 0 {
		return append(top, diff...)
	}
	return append(top, beside(s.drawFiles(side, height), diff)...)
}

func (s *resultScreen) nothingToShow() string {
	switch {
	case s.diff == nil:
		return "Reading the changes…"
	case s.err != nil && !errors.Is(s.err, context.Canceled):
		return text.Safe(s.err.Error())
	case !s.run.Isolated:
		return "It ran in your checkout, so nothing was saved."
	case len(s.files) == 0 && s.run.Outputs != nil:
		return "It changed no files that git sees."
	case len(s.files) == 0:
		return "It changed no files."
	default:
		return ""
	}
}

func (s *resultScreen) drawFiles(width, height int) []string {
	t := s.Theme
	var lines []string
	from, to := s.window(len(s.files), height-2)
	for i, file := range s.files[from:to] {
		sign := map[string]string{"added": t.Good("A"), "deleted": t.Bad("D"), "modified": t.Warn("M")}[file.Change]
		if slices.Contains(s.marked, file.Path) {
			sign += t.Accent("●")
		} else {
			sign += " "
		}
		name := text.Safe(file.Path)
		if over := ansi.StringWidth(name) - (width - 5); over > 0 {
			name = ansi.TruncateLeft(name, over+1, "…")
		}
		lines = append(lines, s.row(sign+name, "", width-2, from+i == s.at))
	}
	return box{title: text.Count(len(s.files), "file")}.draw(t, lines, width, height)
}
