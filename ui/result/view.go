package result

import (
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/look"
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
		return look.Stack(head, look.Beside(p.viewFiles(c, left), p.viewDiff(c, right)))
	case rest.Height < 9 || len(p.set.Files) == 1:
		return look.Stack(head, p.viewDiff(c, rest))
	}
	list, rest := rest.CutTop(2 + min(len(p.set.Files), max(2, rest.Height/4)))
	return look.Stack(head, p.viewFiles(c, list), p.viewDiff(c, rest))
}
