package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/look"
	"devtask/ui/screen"
)

func (p *Page) viewFiles(c screen.Canvas, area look.Rect) string {
	inner, files := area.Inner(), p.set.Files
	c.OnWheelStep(area, func(by int) { p.showFile(p.cursor.At + by) })
	from, to := p.cursor.Window(len(files), inner.Height)
	signs := map[record.ChangeKind]string{
		record.FileAdded: c.Good("A"), record.FileDeleted: c.Bad("D"), record.FileRenamed: c.Accent("R"),
	}
	var lines []string
	for i, file := range files[from:to] {
		counts := c.Counts(file.Added, file.Removed) + " "
		if file.Binary {
			counts = c.Dim("binary ")
		}
		name := look.Tail(text.Safe(file.Path), inner.Width-6-ansi.StringWidth(counts))
		left := cmp.Or(signs[file.Kind], c.Warn("M")) + " " + name
		if p.conflicts(file.Path) {
			left = c.Bad("U " + name)
		}
		if len(p.marks) > 0 || p.run().Result.IsPartlyApplied() {
			left = p.markOf(c, headingOf(from+i)) + " " + left
		}
		lines = append(lines, c.Row(left, counts, inner.Width, from+i == p.cursor.At))
		c.OnClick(inner.Row(i), screen.Does(func() { p.showFile(from + i) }))
	}
	added, removed := 0, 0
	for _, file := range files {
		added, removed = added+file.Added, removed+file.Removed
	}
	box := screen.Box{Title: strings.TrimSpace(c.Bold(text.Count(len(files), "file")) + " " + c.Counts(added, removed))}
	box.Window = screen.Window{From: from, To: to, Of: len(files)}
	if p.set.Cut {
		box.Note = c.Warn("there are more")
	} else if len(p.marks) > 0 {
		box.Note = c.Accent(fmt.Sprintf("%d marked", len(p.marks)))
	}
	return c.Box(box, lines, area)
}

// conflicts reports whether a file would not merge into the user's branch.
func (p *Page) conflicts(path string) bool {
	isIt := func(file board.File) bool { return file.Conflicts && file.Path == path }
	return !p.isComparison() && slices.ContainsFunc(p.state.Reviews[p.Current()].Files, isIt)
}

// markOf is the sign of a file or a hunk: marked, marked in part, or applied.
func (p *Page) markOf(c screen.Canvas, at position) string {
	file := p.set.Files[at.file]
	_, hasAny := p.marks[file.Path]
	switch {
	case p.marks.hasHunk(file, at.hunk):
		return c.Accent("●")
	case hasAny && at.hunk < 0:
		return c.Accent("◐")
	case !p.run().Result.IsPartlyApplied():
	case file.Applied || at.hunk >= 0 && file.Hunks[at.hunk].Applied:
		return c.Good("✓")
	}
	return " "
}

// decorate shows the marks, and the hunk that x would mark.
func (p *Page) decorate(number int, line string) string {
	at, isHead := p.diff.positions[number]
	if !isHead {
		return line
	}
	if at == (position{p.cursor.At, p.hunk}) && len(p.file().Hunks) > 1 && p.hasKeys {
		line = p.theme.Bold(p.theme.Accent("› " + ansi.Strip(line)))
	}
	if mark := p.markOf(screen.Canvas{Theme: p.theme}, at); mark != " " {
		line = mark + " " + line
	}
	if at.hunk >= 0 && p.window.Width > 0 { // what follows its numbers is only a hint
		return ansi.Truncate(line, p.window.Width, "…")
	}
	return line
}

func (p *Page) viewDiff(c screen.Canvas, area look.Rect) string {
	inner, file := area.Inner(), p.file()
	c.OnWheel(area, func(rows int) {
		p.diff.Scroll(rows)
		p.followScroll()
	})
	if p.window.Width != inner.Width || p.window.Height != inner.Height {
		p.window = inner
		p.show(position{p.cursor.At, min(p.hunk, len(file.Hunks)-1)})
	}
	lines := p.diff.Render(inner.Width, inner.Height)
	for y, number := range p.diff.Numbers() {
		c.OnClick(inner.Row(y), screen.Does(func() { p.pointAt(p.diff.positionAt(number)) }))
	}
	title := slices.DeleteFunc([]string{
		c.Bold(look.Tail(text.Safe(file.Path), inner.Width-18)), c.Counts(file.Added, file.Removed),
	}, func(part string) bool { return part == "" })
	box := screen.Box{Title: strings.Join(title, " "), Focused: c.Focused, Window: screen.WindowOf(p.diff.View)}
	if position := p.diff.Position(); position != "" {
		box.Note = c.Dim(position)
	}
	if len(file.Hunks) > 1 {
		box.Note = strings.TrimSpace(p.markOf(c, position{p.cursor.At, p.hunk}) + " " +
			c.Dim(fmt.Sprintf("hunk %d of %d", p.hunk+1, len(file.Hunks))))
	}
	return c.Box(box, lines, area)
}
