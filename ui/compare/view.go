package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/look"
	"devtask/ui/plain"
	"devtask/ui/screen"
)

// A run's box has at least this size, unless the screen is smaller.
const minWidth, minHeight = 26, 7

// View implements screen.Model. The runs are columns, or rows where more of them fit so.
func (p *Page) View(c screen.Canvas, area look.Rect) string {
	c.OnWheel(area, p.scroll)
	columns, rows := min(len(p.ids), area.Width/minWidth), min(len(p.ids), area.Height/minHeight)
	isStacked := rows > columns
	from, to := p.cursor.Window(len(p.ids), max(1, columns, rows))
	p.inView = p.ids[from:to]
	var tasks []string
	mostFiles := 0
	for _, id := range p.inView {
		for _, check := range p.state.Reviews[id].Checks {
			tasks = append(tasks, check.Task)
		}
		mostFiles = max(mostFiles, len(p.state.Reviews[id].Files))
	}
	slices.Sort(tasks)
	tasks = slices.Compact(tasks)
	var boxes []string
	leastRows := area.Height
	for at, rest := from, area; at < to; at++ {
		var room look.Rect
		var lines []string
		run := p.state.Run(p.ids[at])
		if isStacked {
			room, rest = rest.CutTop(rest.Height / (to - at))
			lines = p.brief(c, run, room.Inner().Width-2)
		} else {
			room, rest = rest.CutLeft(rest.Width / (to - at))
			lines = p.full(c, run, tasks)
		}
		fileRows := max(0, room.Inner().Height-len(lines))
		// The details have the rows that the files leave, and at least half.
		review := p.state.Reviews[run.ID]
		below := details(c, review, max(fileRows/2, fileRows-review.FileCount))
		fileRows -= len(below)
		leastRows = min(leastRows, fileRows)
		lines = append(lines, p.files(c, review, room.Inner().Width-2, fileRows)...)
		lines = append(lines, below...)
		c.OnClick(room, screen.Does(func() { p.cursor.At = at }))
		boxes = append(boxes, p.box(c, at, lines, room))
	}
	p.scrolled = min(p.scrolled, max(0, mostFiles-leastRows))
	if isStacked {
		return look.JoinVertical(boxes...)
	}
	return look.JoinHorizontal(boxes...)
}

func (p *Page) box(c screen.Canvas, at int, lines []string, room look.Rect) string {
	run := p.state.Run(p.ids[at])
	box := screen.Box{Title: run.Label(), Note: c.Dim(string(run.ID)), Focused: c.Focused && at == p.cursor.At}
	if at == p.cursor.At {
		box.Title = c.Bold(box.Title)
	}
	if len(p.inView) < len(p.ids) {
		box.Note += c.Dim(fmt.Sprintf(" · %d of %d", at+1, len(p.ids)))
	}
	for i, line := range lines {
		lines[i] = " " + line
	}
	return c.Box(box, lines, room)
}

// full is what a column has above its files. Each fact is on the same row in every column.
func (p *Page) full(c screen.Canvas, run *board.Run, tasks []string) []string {
	review := p.state.Reviews[run.ID]
	checks := p.checks(c, run)
	if len(tasks) > 0 {
		checks = make([]string, len(tasks))
	}
	for row, task := range tasks {
		checks[row] = c.Dim("- " + text.Safe(task) + " not run")
		if i := slices.IndexFunc(review.Checks, func(check board.Check) bool { return check.Task == task }); i >= 0 {
			checks[row] = checkLine(c, review.Checks[i])
		}
	}
	lines := append([]string{status(c, run), merge(c, review), ""}, checks...)
	return append(lines, "", p.total(c, run))
}

// brief is the same in three rows.
func (p *Page) brief(c screen.Canvas, run *board.Run, width int) []string {
	return []string{
		look.AlignEnds(status(c, run), merge(c, p.state.Reviews[run.ID]), width),
		strings.Join(p.checks(c, run), "  "),
		p.total(c, run),
	}
}

func status(c screen.Canvas, run *board.Run) string {
	word := string(run.Shown())
	switch {
	case run.Stopping:
		word = "stopping"
	case run.Shown() == record.Pending:
		word = "queued"
	case run.IsLive() && run.Waiting:
		word = "waits for you"
	case run.IsDiscarded() || run.IsApplied() && run.Result != nil:
		word += ", " + text.Safe(outcome(run.Run))
	case !run.IsLive():
		word += " " + c.Dim(plain.Took(run.Status, run.StartedAt, run.Duration))
	}
	if run.IsEdit() && run.Shown() == record.Pass {
		return c.EditMark() + " saved"
	}
	return c.StatusSymbol(run.Shown(), run.Waiting) + " " + word
}

func outcome(run record.Run) string {
	if run.IsDiscarded() {
		return "discarded"
	}
	return plain.Outcome(*run.Result, true)
}

func merge(c screen.Canvas, review board.Review) string {
	switch {
	case review.Conflicts > 0:
		return c.Bad("✗ conflicts in " + text.Count(review.Conflicts, "file"))
	case review.Merges:
		return c.Good("✓") + " merges cleanly"
	}
	return ""
}

func (p *Page) checks(c screen.Canvas, run *board.Run) (lines []string) {
	review, isKnown := p.state.Reviews[run.ID]
	for _, check := range review.Checks {
		lines = append(lines, checkLine(c, check))
	}
	switch {
	case len(lines) > 0:
		return lines
	case isKnown:
		return []string{c.Dim("no checks yet")}
	}
	return []string{""}
}

func checkLine(c screen.Canvas, check board.Check) string {
	if check.IsOutdated() {
		return check.Show(c.Theme) + c.Dim(" outdated")
	}
	return check.Show(c.Theme)
}

func (p *Page) total(c screen.Canvas, run *board.Run) string {
	switch review, isKnown := p.state.Reviews[run.ID]; {
	case !run.Isolated:
		return c.Dim("in place, so no diff")
	case !isKnown:
		return c.Dim("…")
	case review.Problem != "":
		return c.Bad(text.Safe(review.Problem))
	case review.FileCount == 0:
		return c.Dim("no changes")
	default:
		return c.Bold(text.Count(review.FileCount, "file")) + " " + c.Counts(review.Added, review.Removed)
	}
}

// files lists the changed files in some rows. The last row counts those that have none.
func (p *Page) files(c screen.Canvas, review board.Review, width, rows int) (lines []string) {
	skipped := min(p.scrolled, max(0, len(review.Files)-rows))
	shown := review.Files[skipped:]
	if skipped+rows < review.FileCount {
		shown = shown[:max(0, min(len(shown), rows-1))]
	}
	for _, file := range shown {
		counts := c.Counts(file.Added, file.Removed)
		room := width - ansi.StringWidth(counts) - 1
		path := look.Tail(text.Safe(file.Path), room)
		if file.Conflicts {
			path = c.Bad("✗ " + look.Tail(text.Safe(file.Path), room-2))
		}
		lines = append(lines, look.AlignEnds(path, counts, width))
	}
	if more := review.FileCount - skipped - len(shown); more > 0 && rows > 0 {
		lines = append(lines, c.Dim(fmt.Sprintf("and %d more", more)))
	}
	return lines
}

// details are a run's commits and the end of its failed check's output, as far as they fit in some rows.
func details(c screen.Canvas, review board.Review, rows int) (lines []string) {
	section := func(heading string, all []string, room int) (shown []string) {
		if room -= 2; room < 1 || len(all) == 0 {
			return nil
		}
		shown = []string{"", heading}
		for _, line := range all[max(0, len(all)-room):] {
			shown = append(shown, text.Safe(line))
		}
		return shown
	}
	var output []string
	commitRows := rows
	if review.FailedOutput != "" && slices.ContainsFunc(review.Checks, board.Check.Failed) {
		output, commitRows = strings.Split(strings.TrimSuffix(review.FailedOutput, "\n"), "\n"), rows/2
	}
	lines = section(c.Bold(text.Count(review.CommitCount, "commit")), review.Commits, commitRows)
	return append(lines, section(c.Bad(text.Safe(review.FailedStage)+" failed"), output, rows-len(lines))...)
}
