package runs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/dialog"
	"devtask/ui/look"
	"devtask/ui/plain"
	"devtask/ui/screen"
)

// View implements screen.Model.
func (p *Panel) View(c screen.Canvas, area look.Rect) string {
	inner := area.Inner()
	if p.height != inner.Height {
		p.height = inner.Height
		p.arrange()
	}
	c.OnWheelStep(area, p.move)
	from, to := p.window(inner.Height)
	var lines []string
	p.inSight = nil
	for i, r := range p.rows[from:to] {
		if r.reviewOf != nil {
			if i == 0 { // its run is out of sight, and it must still be current
				p.inSight = append(p.inSight, r.reviewOf.ID)
			}
			lines = append(lines, p.review(c, r, inner.Width))
			c.OnClick(inner.Row(i), screen.Does(func() { p.Select(r.reviewOf.ID) }))
			continue
		}
		if r.Entry == nil {
			lines = append(lines, heading(c, r))
			continue
		}
		if r.Isolated && (r.Status == record.Running || r.HasChanges() || p.state.HasChecks(r.ID)) {
			p.inSight = append(p.inSight, r.ID)
		}
		left, right := p.brief(c, r.Entry, inner.Width)
		if p.isHistory && c.Focused {
			left, right = p.wide(c, r.Entry, inner.Width)
		}
		isSelected := from+i == p.cursor.At && r.ID == p.selected
		lines = append(lines, c.Row(left, right+" ", inner.Width, isSelected))
		c.OnClick(inner.Row(i), screen.Does(func() { p.Select(r.ID) }))
	}
	if len(lines) == 0 && p.filter.Value() != "" {
		lines = []string{c.Dim(" No run matches.")}
	} else if len(lines) == 0 {
		lines = []string{c.Dim(" There are no runs yet.")}
	}
	box := p.box(c, area)
	box.Window = screen.Window{From: from, To: to, Of: len(p.rows)}
	return c.Box(box, lines, area)
}

// window keeps the heading above the cursor in sight too, and the review below it.
func (p *Panel) window(height int) (from, to int) {
	at := p.cursor.At
	for _, beside := range []int{at - 1, at + 1} {
		if beside >= 0 && beside < len(p.rows) && p.rows[beside].Entry == nil {
			p.cursor.At = beside
			p.cursor.Window(len(p.rows), height)
		}
	}
	p.cursor.At = at
	return p.cursor.Window(len(p.rows), height)
}

func (p *Panel) box(c screen.Canvas, area look.Rect) screen.Box {
	count := 0
	for _, r := range p.rows {
		if r.Entry != nil {
			count++
		}
	}
	box := screen.Box{Title: c.Dim("[2] ") + c.Bold("Runs"), Note: text.Count(count, "run"), Focused: c.Focused}
	if p.isHistory && c.Focused {
		box.Title = c.Bold("History")
	}
	if p.filtering {
		box.Title = "Filter: " + dialog.InputView(&p.filter, min(30, area.Width-16))
	} else if filter := p.filter.Value(); filter != "" {
		box.Title = "Filter: " + text.Safe(filter)
	}
	if len(p.marked) > 0 {
		box.Note = fmt.Sprintf("%d marked · %s", len(p.marked), box.Note)
	}
	box.Note = c.Dim(box.Note)
	return box
}

func heading(c screen.Canvas, r row) string {
	switch r.group {
	case needsYou:
		title := " " + c.Warn("Needs you")
		if r.below > 0 {
			title += c.Dim(fmt.Sprintf(" · %d more below", r.below))
		}
		return title
	case running:
		return " " + c.Dim("Running")
	default:
		return " " + c.Dim("Earlier")
	}
}

func (p *Panel) sign(c screen.Canvas, e *board.Entry) string {
	if slices.Contains(p.marked, e.ID) {
		return c.Accent("● ") + symbolOf(c, e)
	} else if len(p.marked) > 0 {
		return "  " + symbolOf(c, e)
	}
	return symbolOf(c, e)
}

func (p *Panel) counts(c screen.Canvas, e *board.Entry) string {
	review := p.state.Reviews[e.ID]
	return c.Counts(review.Added, review.Removed)
}

// review is the row below a run. What is wrong comes first, since the end may be cut off.
func (p *Panel) review(c screen.Canvas, r row, width int) string {
	review := p.state.Reviews[r.reviewOf.ID]
	var parts []string
	if hasConflicts(p.state, r.reviewOf) {
		parts = append(parts, c.Bad("conflicts"))
	}
	for _, check := range review.Checks {
		parts = append(parts, check.Show(c.Theme))
	}
	if slices.ContainsFunc(review.Checks, board.Check.IsOutdated) {
		parts = append(parts, c.Dim("outdated"))
	}
	indent := "   "
	if len(p.marked) > 0 {
		indent += "  "
	}
	return look.Fit(indent+strings.Join(parts, " "), width)
}

// brief is a run's row in the panel. Nothing in it changes by the second.
func (p *Panel) brief(c screen.Canvas, e *board.Entry, width int) (left, right string) {
	left = p.sign(c, e) + " " + e.Label
	if e.Base.Subject != "" {
		left += " " + c.Dim(e.Base.Commit.Short())
	}
	const roomy = 40
	var state string
	switch run := p.state.Run(e.ID); {
	case run.Stopping:
		state = c.Warn("stopping")
	case e.Status == record.Pending:
		state = c.Dim("queued")
	case e.Status == record.Running && e.Waiting:
		state = c.Warn("waits")
	case e.Status == record.Running:
		state = p.progress(c, run, width >= roomy)
	case p.state.IsWatched(e.ID):
		state = c.Accent("watching")
	case e.Unsaved:
		state = c.Bad("not saved")
	case e.HasChanges() && (!p.state.IsUndecided(e) || len(e.Result.Left) > 0) && !p.state.Continued[e.ID]:
		state = c.Dim(strings.Fields(plain.Outcome(e.Result, true))[0])
	case e.Status == record.Fail || e.Status == record.Timeout || e.Status == record.Error:
		state = c.Bad(age(time.Since(e.StartedAt)))
	default:
		state = c.Dim(age(time.Since(e.StartedAt)))
	}
	return left, strings.TrimLeft(p.counts(c, e)+" "+state, " ")
}

func age(since time.Duration) string {
	return strings.NewReplacer("just now", "now", " ago", "").Replace(text.Ago(since))
}

// progress is a bar by the task's last pass, or the stages that are over, or else the minutes so far.
func (p *Panel) progress(c screen.Canvas, run *board.Run, isRoomy bool) string {
	var parts []string
	if share, isKnown := p.state.Share(run); isKnown {
		parts = append(parts, c.Bar(share, 5))
	}
	if len(run.Stages) > 1 {
		isOpen := func(s record.Stage) bool { return s.Status == record.Pending || s.Status == record.Running }
		over := len(slices.DeleteFunc(slices.Clone(run.Stages), isOpen))
		parts = append(parts, c.Accent(fmt.Sprintf("%d/%d", over, len(run.Stages))))
	}
	parts = append(parts, c.Dim(strings.Replace(age(time.Since(run.StartedAt)), "now", "<1m", 1)))
	if !isRoomy {
		return parts[0]
	}
	return strings.Join(parts, " ")
}

// wide is a run's row in the history.
func (p *Panel) wide(c screen.Canvas, e *board.Entry, width int) (left, right string) {
	status, took := string(e.Status), ""
	if e.Status == record.Running && e.Waiting {
		status = "waiting"
	} else if !e.IsLive() {
		took = plain.Took(e.Status, e.StartedAt, e.Duration)
	}
	left = p.sign(c, e) + " " + c.Dim(string(e.ID)) + " " + look.Fit(e.Label, max(8, width/4)) + " " +
		c.For(e.Status)(look.Fit(status, 12))
	if width >= 110 {
		left += look.Fit(took, 8) + look.Fit(text.Safe(e.Place()), 24) + " " + look.Fit(p.counts(c, e), 12)
	}
	if e.Status != record.Pending {
		right = c.Dim(text.Ago(time.Since(e.StartedAt)))
	}
	return left + text.Safe(plain.Outcome(e.Result, e.HasResult)), right
}

func symbolOf(c screen.Canvas, e *board.Entry) string {
	if e.IsSavedEdit() {
		return c.EditMark()
	}
	return c.StatusSymbol(e.Status, e.Waiting)
}
