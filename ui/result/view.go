package result

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/look"
	"devtask/ui/plain"
	"devtask/ui/screen"
)

// Title implements screen.Page.
func (p *Page) Title(c screen.Canvas) string {
	name := func(id record.ID) string {
		return c.Bold(text.Safe(p.state.Run(id).Called())) + " " + c.Dim("run "+string(id))
	}
	switch {
	case p.isComparison():
		return "from " + name(p.address.Runs[0]) + " to " + name(p.Current())
	case p.run().IsLive():
		return "changes so far of " + name(p.Current())
	}
	return "result of " + name(p.Current())
}

// View implements screen.Model.
func (p *Page) View(c screen.Canvas, area look.Rect) string {
	hasFiles := len(p.set.Files) > 0
	if p.IsZoomed() && hasFiles {
		return p.viewDiff(c, area)
	}
	const roomy = 30
	summary := look.Wrap(p.summary(c, area.Height >= roomy || !hasFiles), area.Width-3)
	if !hasFiles {
		summary = append(summary, look.Wrap([]string{"", " " + c.Dim(p.nothingToShow())}, area.Width-3)...)
	}
	rows := p.choiceRows(area.Inner().Width)
	most := area.Height - 2 - len(rows)
	if hasFiles {
		most = max(2, area.Height/2-2-len(rows))
	}
	box := screen.Box{Title: p.heading(c), Note: p.badges(c), Focused: c.Focused && !hasFiles}
	if most > 0 {
		summary = c.Clip(summary, most, area.Width-3)
	}
	top, rest := area.CutTop(2 + len(summary) + len(rows))
	if !hasFiles {
		top = area
	}
	_, row := top.Inner().CutTop(len(summary))
	head := c.Box(box, append(summary, p.viewChoices(c, rows, row)...), top)
	switch {
	case !hasFiles || rest.Height == 0:
		return head
	case rest.Width >= 76 && len(p.set.Files) > rest.Height/4:
		left, right := rest.CutLeft(min(40, max(26, rest.Width/3)))
		return look.JoinVertical(head, look.JoinHorizontal(p.viewFiles(c, left), p.viewDiff(c, right)))
	case rest.Height < 9 || len(p.set.Files) == 1:
		return look.JoinVertical(head, p.viewDiff(c, rest))
	}
	list, rest := rest.CutTop(2 + min(len(p.set.Files), max(2, rest.Height/4)))
	return look.JoinVertical(head, p.viewFiles(c, list), p.viewDiff(c, rest))
}

// heading is the verdict up to its comma. The place follows in the summary.
func (p *Page) heading(c screen.Canvas) string {
	if p.isComparison() {
		return c.Bold("Comparison")
	}
	run := p.run().Run
	return strings.TrimSuffix(plain.Headline(c.Theme, run), ", "+plain.Where(run))
}

// summary leaves out what the base lacks, unless there is room.
func (p *Page) summary(c screen.Canvas, hasRoom bool) (lines []string) {
	if p.isComparison() {
		lines = []string{
			" " + c.Bad("- ") + p.state.Run(p.address.Runs[0]).Label(), " " + c.Good("+ ") + p.run().Label(),
		}
	} else {
		run := p.run().Run
		if where := plain.Where(run); where != "" {
			lines = append(lines, " "+c.Dim("Started "+where))
		}
		if run.Base != nil && !hasRoom {
			run.Base = new(*run.Base)
			run.Base.Excluded = nil
		}
		for _, line := range c.Details(run) {
			lines = append(lines, line[1:])
		}
	}
	const shown = 3
	commits := p.set.Commits
	for _, commit := range commits[max(0, len(commits)-shown):] {
		lines = append(lines, " "+c.Warn(commit.ID.Short())+" "+text.Safe(commit.Subject))
	}
	if len(commits) > shown {
		lines = append(lines, " "+c.Dim(fmt.Sprintf("and %s before those", text.Count(len(commits)-shown, "commit"))))
	}
	for _, notice := range p.set.Notices {
		lines = append(lines, " "+c.Warn(text.Safe(notice)))
	}
	return lines
}

// badges say whether a result was verified, applied and pushed.
func (p *Page) badges(c screen.Canvas) string {
	run := p.run()
	if p.isComparison() || !run.HasChanges() || run.Is(record.KindVerify) {
		return ""
	}
	badge := func(holds bool, word string) string {
		if holds {
			return c.Good("✓ " + word)
		}
		return c.Dim("not " + word)
	}
	verified, applied := badge(false, "verified"), badge(run.Result.Applied, "applied")
	switch check := p.state.Verification[run.ID]; {
	case check == nil || check.Status == record.Interrupted || check.Status == record.Orphaned:
	case check.Status == record.Pass:
		verified = badge(true, "verified")
	case check.Status == record.Running:
		verified = c.Accent("being verified")
	default:
		verified = c.Bad("✗ verify failed")
	}
	if len(run.Result.Left) > 0 {
		applied = c.Warn("partly applied")
	}
	return strings.Join([]string{verified, applied, badge(run.Result.Pushed != "", "pushed")}, c.Dim(" · "))
}

func (p *Page) nothingToShow() string {
	switch run := p.run(); {
	case !p.isRead:
		return "Reading the changes…"
	case !run.Isolated && run.Task != "":
		return "It ran in your checkout, so nothing was saved."
	case p.err != nil && !errors.Is(p.err, context.Canceled):
		return text.Safe(p.err.Error())
	case p.isComparison():
		return "The two are the same."
	case run.IsLive():
		return "It has changed no files yet."
	case run.Outputs != nil:
		return "It changed no files that git sees."
	}
	return "It changed no files."
}

func choiceLabel(b screen.Binding) string { return " " + b.Key() + " " + b.Hint + " " }

func (p *Page) choiceRows(width int) (rows [][]screen.Binding) {
	used := width
	for _, choice := range p.choices() {
		used += len(choiceLabel(choice))
		if used > width {
			rows, used = append(rows, nil), len(choiceLabel(choice))
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], choice)
	}
	return rows
}

func (p *Page) viewChoices(c screen.Canvas, rows [][]screen.Binding, area look.Rect) (lines []string) {
	index := 0
	for y, row := range rows {
		line, room := "", area.Row(y)
		for _, choice := range row {
			var cell look.Rect
			cell, room = room.CutLeft(len(choiceLabel(choice)))
			c.OnClick(cell, choice.Do)
			if index == p.choice && c.Focused {
				line += c.Selected("›" + choiceLabel(choice)[1:])
			} else {
				line += c.Hints(choice.Key(), choice.Hint)
			}
			index++
		}
		lines = append(lines, line)
	}
	return lines
}
