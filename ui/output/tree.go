package output

import (
	"fmt"
	"time"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/look"
	"devtask/ui/screen"
)

func (p *Page) treeLines(c screen.Canvas, nodes []node, area look.Rect) (lines []string) {
	window := p.cursor
	window.At = indexOf(nodes, p.focus)
	from, to := window.Window(len(nodes), area.Height)
	if len(nodes) == len(p.nodes) {
		p.cursor = window
	}
	for i, n := range nodes[from:max(from, to)] {
		left, right := p.treeLine(c, n)
		if len(p.ids) > 1 && n.kind != runNode {
			left = "  " + left
		}
		lines = append(lines, c.Row(left, right+" ", area.Width, n.nodeKey == p.focus))
		c.OnClick(area.Row(i), p.click(n.nodeKey))
	}
	return lines
}

func (p *Page) treeLine(c screen.Canvas, n node) (left, right string) {
	switch n.kind {
	case runNode:
		right = timing(c, n.of.Shown(), n.of.StartedAt, n.of.Duration)
		if share, isKnown := p.state.Share(n.of); isKnown {
			right = c.Bar(share, 6) + fmt.Sprintf(" %2.0f%%", 100*share)
		}
		return c.StatusSymbol(n.of.Shown(), n.of.Waiting) + " " + c.Bold(n.of.Label()), right
	case collapsedNode, stepNode:
		return stepsLine(c, n)
	default:
		s := n.stage
		right = timing(c, s.Status, s.StartedAt, s.Duration)
		if n.isLive() && s.Status == record.Pass {
			right = "up"
		} else if s.CarriedFrom != "" {
			right = "earlier"
		}
		return c.StatusSymbol(s.Status, s.Waiting) + " " + text.Safe(s.Name), c.Dim(right)
	}
}

// stepsLine names the step that is under way, or counts those that are over.
func stepsLine(c screen.Canvas, n node) (left, right string) {
	var took record.Millis
	for _, step := range n.steps {
		if step.Status == record.Running {
			return c.StatusSymbol(step.Status, false) + " " + c.Dim(string(step.Name)), ""
		}
		took += step.Duration
	}
	switch {
	case len(n.steps) == 0:
		return c.Mark(record.Pending) + c.Dim(" own steps"), ""
	case n.kind == stepNode:
		return c.Mark(n.steps[0].Status) + " " + n.name, c.Dim(timing(c, n.steps[0].Status, time.Time{}, took))
	}
	return c.Mark(record.Pass) + c.Dim(" "+text.Count(len(n.steps), "own step")), c.Dim(text.Duration(took.Duration()))
}

// timing is how long something has taken, or else a word for its status.
func timing(c screen.Canvas, status record.Status, started time.Time, took record.Millis) string {
	switch {
	case status == record.Running && c.Animated:
		return elapsed(started)
	case status == record.Pass || status == record.Fail:
		return text.Duration(took.Duration())
	case status == record.Pending || status == record.Running:
		return ""
	case status == record.Interrupted:
		return "stopped"
	default:
		return string(status)
	}
}
