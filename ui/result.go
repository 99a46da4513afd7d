package ui

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/logview"
	"devtask/ui/plain"
)

// diffShown bounds the diff that is read for the screen.
const diffShown = 512 << 10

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

// changes are a result's files and diff.
type changes struct {
	files []task.ChangedFile
	diff  *logview.View
	// starts holds the line at which each file's diff begins.
	starts map[string]int
	err    error
}

func newResult(a *app, id record.ID) *resultScreen {
	s := &resultScreen{app: a, id: id, run: a.board.run(id), loading: make(chan changes, 1)}
	s.reload()
	a.board.work.Go(func() { s.loading <- s.load() })
	return s
}

func (s *resultScreen) reload() {
	if run, err := s.Engine.Load(s.id); err == nil {
		s.run, s.choice = run, 0
		s.board.store(run)
	}
}

// head is a writer that cancels its source once it has enough.
type head struct {
	bytes.Buffer
	enough context.CancelFunc
}

func (h *head) Write(data []byte) (int, error) {
	if h.Buffer.Write(data[:min(len(data), diffShown-h.Len())]); h.Len() == diffShown {
		h.enough()
	}
	return len(data), nil
}

func (s *resultScreen) load() changes {
	c := changes{diff: logview.NewView(s.Theme.Colour), starts: map[string]int{}}
	if c.files, c.err = s.Engine.Files(s.ctx, s.id); len(c.files) == 0 {
		return c
	}
	ctx, enough := context.WithCancel(s.ctx)
	defer enough()
	patch := &head{enough: enough}
	if _, err := s.Engine.Diff(ctx, s.id, patch, git.Readable); err != nil && ctx.Err() == nil {
		c.err = err
	}
	cut := ctx.Err() != nil
	for line := range strings.Lines(patch.String()) {
		_, at := c.diff.Span()
		if cut = cut || at >= logview.MaxLines/2; at >= logview.MaxLines/2 {
			break
		}
		if i := strings.LastIndex(line, " b/"); strings.HasPrefix(line, "diff --git ") && i >= 0 {
			c.starts[strings.TrimSuffix(line[i+len(" b/"):], "\n")] = at
		}
		_, _ = fmt.Fprintln(c.diff, plain.DiffLine(s.Theme, strings.TrimSuffix(line, "\n")))
	}
	if cut {
		_, _ = fmt.Fprintln(c.diff, s.Theme.Warn("The rest is left out here. To read all of it: devtask diff "+string(s.id)))
	}
	return c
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
	if s.move(by, len(s.files)); len(s.files) > 0 {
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
	top := wrap(append([]string{" " + plain.Headline(t, s.run)}, plain.Details(t, s.run, true)...), width)
	if s.run.HasChanges() {
		top = top[:min(len(top), max(1, height*2/5))]
	}
	line := ""
	for i, choice := range s.choices() {
		label := " " + t.Accent(choice.keys) + " " + choice.hint + " "
		if i == s.choice {
			label = t.Selected("›" + choice.keys + " " + choice.hint + " ")
		}
		if ansi.StringWidth(line+label) > width {
			top, line = append(top, line), ""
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
