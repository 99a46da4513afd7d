package output

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/look"
	"devtask/ui/plain"
	"devtask/ui/screen"
)

// Title implements screen.Page.
func (p *Page) Title(c screen.Canvas) string {
	run := p.current().of
	where := plain.Where(run.Run)
	if !run.Isolated && run.Task != "" {
		where = c.Selected(" " + where + " ")
	}
	title := fmt.Sprintf("%s %s %s", c.Bold(text.Safe(run.Called())), where, c.Dim("run "+string(run.ID)))
	if share, isKnown := p.state.Share(run); isKnown && c.Animated && len(p.ids) == 1 {
		title += fmt.Sprintf("  %s %2.0f%%", c.Bar(share, 6), 100*share)
	}
	return title
}

// View implements screen.Model.
func (p *Page) View(c screen.Canvas, area look.Rect) string {
	p.tiles, p.listsAll = nil, false
	if p.IsZoomed() {
		return p.viewPanes(c, []node{p.current()}, area)
	}
	verdict := p.verdict(c, area)
	area, below := area.CutBottom(len(verdict))
	var list string
	if one := p.paneOf(p.current()); one != nil && one.places.rows(area.Height) > 0 {
		var room look.Rect
		area, room = area.CutBottom(one.places.rows(area.Height))
		list = one.viewPlaces(c, room)
	}
	return look.JoinVertical(p.viewStages(c, area), list, look.Fill(verdict, below))
}

// verdict is that of the current run without its commands, for which a screen has keys.
func (p *Page) verdict(c screen.Canvas, area look.Rect) (lines []string) {
	switch run := p.current().of; {
	case !run.IsLive():
		lines = append([]string{" " + plain.Headline(c.Theme, run.Run)}, c.Details(run.Run)...)
	case len(run.Warnings) > 0:
		lines = []string{" " + c.Warn("Warning: "+text.Safe(screen.InKeys(run.Warnings[len(run.Warnings)-1])))}
	}
	return c.Clip(look.Wrap(lines, area.Width-1), area.Height/4, area.Width)
}

func (p *Page) viewStages(c screen.Canvas, area look.Rect) string {
	stages := 0
	for _, id := range p.ids {
		stages += len(p.state.Run(id).Stages)
	}
	if width := treeWidth(area, p.isAlone, len(p.ids), stages); width > 0 {
		left, rest := area.CutLeft(width)
		p.listsAll = true
		tree := c.Box(screen.Box{Title: c.Bold("Stages")}, p.treeLines(c, p.nodes, left.Inner()), left)
		return look.JoinHorizontal(tree, p.viewPanes(c, p.shown(), rest))
	}
	listed := p.nodes
	switch {
	case len(p.ids) > 1 && !p.isAlone: // the panel lists them
		listed = nil
	case stages < 2 && len(p.current().of.Setup) == 0: // the pane says it all
		listed = slices.DeleteFunc(slices.Clone(listed), func(n node) bool { return n.kind == stageNode })
	}
	p.listsAll = listed != nil
	top, rest := area.CutTop(min(len(listed), area.Height/3))
	return look.JoinVertical(look.Fill(p.treeLines(c, listed, top), top), p.viewPanes(c, p.shown(), rest))
}

func (p *Page) viewPanes(c screen.Canvas, nodes []node, area look.Rect) string {
	var blocks []string
	for _, row := range tiled(nodes, p.focus, area) {
		var cells []string
		for _, t := range row {
			p.tiles = append(p.tiles, t)
			cells = append(cells, p.viewPane(c, t))
		}
		blocks = append(blocks, look.JoinHorizontal(cells...))
	}
	return look.JoinVertical(blocks...)
}

func (p *Page) click(key nodeKey) func() screen.Intent {
	return screen.Does(func() {
		if at := indexOf(p.nodes, key); at >= 0 {
			p.selectNode(at)
		}
	})
}

func (p *Page) viewPane(c screen.Canvas, t tile) string {
	inner := t.area.Inner()
	c.OnClick(t.area, p.click(t.nodeKey))
	box := screen.Box{Title: p.paneTitle(c, t.node), Focused: c.Focused && t.nodeKey == p.focus}
	if !c.Focused && t.nodeKey == p.focus && len(p.ids) > 1 {
		box.Title = c.Accent("›") + box.Title
	}
	if t.stage == nil {
		return c.Box(box, look.Wrap(about(c, t.node), inner.Width-1), t.area)
	}
	var lines []string
	one := p.paneOf(t.node)
	if one != nil {
		c.OnWheel(t.area, func(rows int) { one.Follow = one.Scroll(rows) && rows > 0 })
		lines = one.Render(inner.Width, inner.Height)
		box.Window = screen.WindowOf(one.View)
		if position := one.Position(); position != "" && (!one.Follow || t.isLive()) {
			box.Note = c.Dim(position)
		}
	}
	isUnfinished := one != nil && one.Unfinished()
	if now := p.screenOf(t.node); now != nil {
		isEntered := t.nodeKey == p.typing.entered
		if isEntered || (one == nil || one.Follow) && (now.Full || now.Asking || isUnfinished) {
			return c.Box(screen.Box{Title: box.Title, Focused: box.Focused},
				screenLines(now, inner.Height, c.Colour, isEntered), t.area)
		}
	} else if t.isRunning() && t.stage.Input && isUnfinished {
		lines = nil // a question shows only once it can be answered
	}
	if len(lines) == 0 && (one != nil || !t.hasLog()) {
		for line := range strings.SplitSeq(text.SafeLines(t.stage.Command), "\n") {
			lines = append(lines, look.Wrap([]string{c.Dim("$ " + line)}, inner.Width)...)
		}
	}
	return c.Box(box, lines, t.area)
}

func (p *Page) paneTitle(c screen.Canvas, n node) string {
	title := n.of.Label()
	if n.stage == nil {
		return c.StatusSymbol(n.of.Shown(), false) + " " + title
	}
	name := text.Safe(n.stage.Name)
	if len(p.ids) > 1 && n.stage.Name == n.of.Task {
		name = title
	} else if len(p.ids) > 1 {
		name = text.Safe(n.of.Called()) + ":" + name
	}
	switch {
	case !n.isRunning():
		return plain.StageLine(c.Theme, name, *n.stage)
	case n.stage.Waiting:
		return c.Warn("? " + name + " waits for you")
	case c.Animated:
		return c.StatusSymbol(record.Running, false) + " " + name + " " + c.Dim("running "+elapsed(n.stage.StartedAt))
	}
	return c.Mark(record.Running) + " " + name + " " + c.Dim("running since "+n.stage.StartedAt.Local().Format("15:04"))
}

func elapsed(since time.Time) string {
	return text.Duration(time.Since(since).Truncate(100 * time.Millisecond))
}

// about fills the pane when no stage is in focus.
func about(c screen.Canvas, n node) (lines []string) {
	for _, step := range n.of.Steps {
		detail := step.Detail
		if step.Status != record.Running {
			detail = strings.TrimSpace(text.Duration(step.Duration.Duration()) + " " + detail)
		} else if n.of.Progress != "" {
			detail = n.of.Progress
		}
		symbol := c.StatusSymbol(step.Status, false)
		lines = append(lines, fmt.Sprintf(" %s %s %s", symbol, step.Name, c.Dim(text.Safe(detail))))
	}
	if n.of.Shown() == record.Pending {
		lines = append(lines, " Waiting for its turn.")
	}
	return slices.Concat(lines, []string{""}, c.Details(n.of.Run))
}
