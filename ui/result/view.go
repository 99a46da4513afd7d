package result

import (
	"context"
	"errors"
	"strings"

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

// roomy is the height from which the actions get a row of their own. Below it they are in the footer.
const roomy = 26

// View implements screen.Model.
func (p *Page) View(c screen.Canvas, area look.Rect) string {
	hasFiles := len(p.set.Files) > 0
	p.showsChoices = !hasFiles || area.Height >= roomy
	switch {
	case !hasFiles:
		return p.viewWithoutFiles(c, area)
	case p.IsZoomed():
		return p.viewDiff(c, area)
	}
	lines := p.header(c, area.Width)
	lines = lines[:min(len(lines), max(1, area.Height/4))]
	if p.showsChoices {
		_, below := area.CutTop(len(lines))
		lines = append(lines, p.viewChoices(c, p.choiceRows(area.Width), below)...)
	}
	top, rest := area.CutTop(len(lines))
	head := look.Fill(lines, top)
	switch {
	case rest.Height < 9 || len(p.set.Files) == 1:
		return look.JoinVertical(head, p.viewDiff(c, rest))
	case rest.Width >= 76 && len(p.set.Files) > rest.Height/5:
		left, right := rest.CutLeft(min(40, max(26, rest.Width/3)))
		return look.JoinVertical(head, look.JoinHorizontal(p.viewFiles(c, left), p.viewDiff(c, right)))
	}
	list, rest := rest.CutTop(2 + min(len(p.set.Files), max(2, rest.Height/5)))
	return look.JoinVertical(head, p.viewFiles(c, list), p.viewDiff(c, rest))
}

// viewWithoutFiles gives the room of the diff to all that there is to say of the run.
func (p *Page) viewWithoutFiles(c screen.Canvas, area look.Rect) string {
	lines := look.Wrap(append(p.details(c), "", " "+c.Dim(p.nothingToShow())), area.Width-3)
	rows := p.choiceRows(area.Inner().Width)
	if most := area.Height - 2 - len(rows); most > 0 {
		lines = c.Clip(lines, most, area.Width-3)
	}
	_, below := area.Inner().CutTop(len(lines))
	box := screen.Box{Title: p.heading(c), Note: strings.Join(p.badges(c), c.Dim(" · ")), Focused: c.Focused}
	return c.Box(box, append(lines, p.viewChoices(c, rows, below)...), area)
}

func (p *Page) nothingToShow() string {
	switch run := p.run(); {
	case !p.isRead:
		return "Reading the changes…"
	case !run.Isolated && run.Task != "":
		return "It ran in your checkout, so nothing was saved."
	case p.err != nil && !errors.Is(p.err, context.Canceled):
		return text.Safe(screen.InKeys(p.err.Error()))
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
