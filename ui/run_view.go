package ui

import (
	"fmt"
	"slices"
	"strings"

	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/plain"
	"devtask/ui/theme"
)

func (s *runScreen) body(width, height int) []string {
	if s.zoomed {
		return s.drawPane(s.current(), width, height)
	}
	var verdict []string
	if run := s.current().run; run.Status != record.Running && run.ID != "" {
		verdict = verdictLines(s.Theme, *run, width)
	} else if len(run.Warnings) > 0 {
		latest := run.Warnings[len(run.Warnings)-1]
		verdict = wrap([]string{" " + s.Theme.Warn("Warning: "+text.Safe(latest))}, width)
	}
	verdict = verdict[:min(len(verdict), height/4)]
	height -= len(verdict)
	if side := sideWidth(width); side > 0 {
		return append(beside(s.drawTree(side, height), s.drawPanes(width-side, height)), verdict...)
	}
	rows := max(1, min(len(s.nodes), height/3))
	return slices.Concat(s.drawTree(width, rows), s.drawPanes(width, height-rows), verdict)
}

// verdictLines are a verdict without its commands, for which a screen has keys.
func verdictLines(t theme.Theme, run record.Run, width int) []string {
	return wrap(append([]string{" " + plain.Headline(t, run)}, plain.Details(t, run, true)...), width)
}

func (s *runScreen) drawTree(width, height int) []string {
	var lines []string
	from, to := s.window(len(s.nodes), height)
	for i, n := range s.nodes[from:to] {
		lines = append(lines, s.treeLine(n, width-1, from+i == s.at))
	}
	return fill(lines, width, height)
}

// drawPanes tiles the stages that are live, if the one in focus is among them.
func (s *runScreen) drawPanes(width, height int) []string {
	shown := []node{s.current()}
	if shown[0].live() {
		shown = slices.DeleteFunc(slices.Clone(s.nodes), func(n node) bool { return !n.live() })
	}
	columns := 1
	if len(shown) > 1 && width >= 2*paneColumns {
		columns = 2
	}
	if room := min(maxPanes-2, columns*max(1, height/paneRows)); len(shown) > room {
		at := slices.IndexFunc(shown, func(n node) bool { return n.key() == s.focus })
		shown = shown[max(0, at-room+1):][:room]
	}
	var block []string
	rows := slices.Collect(slices.Chunk(shown, columns))
	for i, row := range rows {
		tall := (height - len(block)) / (len(rows) - i)
		if len(row) == 1 {
			block = append(block, s.drawPane(row[0], width, tall)...)
		} else {
			block = append(block, beside(s.drawPane(row[0], width/2, tall), s.drawPane(row[1], width-width/2, tall))...)
		}
	}
	return block
}

func (s *runScreen) drawPane(n node, width, height int) []string {
	t := s.Theme
	frame := box{title: text.Safe(n.run.Task), focused: n.key() == s.focus}
	if n.stage == nil {
		return frame.draw(t, wrap(s.about(*n.run), width-3), width, height)
	}
	stage := *n.stage
	name := stage.Name
	if slices.ContainsFunc(s.nodes, func(other node) bool { return other.run.ID != n.run.ID }) && name != n.run.Task {
		name = n.run.Task + ":" + name
	}
	frame.title = plain.StageLine(t, name, stage)
	if stage.Status == record.Running {
		took := timing(stage.Status, stage.StartedAt, 0)
		frame.title = s.mark(stage.Status) + " " + text.Safe(name) + " " + t.Dim("running "+took)
	}
	if stage.Waiting {
		frame.title = t.Warn("? " + text.Safe(name) + " waits for you")
	}
	var lines []string
	if n.hasLog() {
		p := s.pane(stage)
		lines = p.Render(width-2, height-2)
		frame.note = p.Position()
		if p.Follow && !n.live() && frame.note != "" {
			frame.note = "end"
		}
		if screen := s.screenOf(n); screen != nil {
			typing := n.key() == s.entered
			s.fitTerminal(n, proc.Size{Columns: width - 2, Rows: height - 2})
			if typing || p.Follow && (screen.Full || screen.Asking || p.Unfinished()) {
				lines, frame.note = screenLines(screen, height-2, t.Colour, typing), ""
			}
		} else if stage.Input && stage.Status == record.Running && p.Unfinished() {
			lines = nil // a question shows only once it can be answered
		}
	}
	if len(lines) == 0 {
		for line := range strings.SplitSeq(text.SafeLines(stage.Command), "\n") {
			lines = append(lines, wrap([]string{t.Dim("$ " + line)}, width-2)...)
		}
	}
	return frame.draw(t, lines, width, height)
}

// about fills the pane when no stage is in focus.
func (s *runScreen) about(run record.Run) []string {
	var lines []string
	for _, step := range run.Steps {
		line := fmt.Sprintf(" %s %s %s", s.mark(step.Status), step.Name, s.Theme.Dim(step.Detail))
		if step.Status == record.Running {
			line += text.Safe(s.board.progressOf(run.ID))
		}
		lines = append(lines, line)
	}
	if statusOf(run) == record.Pending {
		lines = append(lines, " Waiting for its turn.")
	}
	return slices.Concat(lines, []string{""}, plain.Details(s.Theme, run, true))
}
