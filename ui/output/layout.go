package output

import (
	"slices"

	"devtask/internal/proc"
	"devtask/task/record"
	"devtask/ui/look"
)

// The minimum size of a pane.
const paneRows, paneColumns = 5, 50

// tile is a node that has a pane.
type tile struct {
	node
	area look.Rect
}

// treeWidth is that of the tree beside the panes, or zero if it has no place there.
func treeWidth(area look.Rect, isAlone bool, runs, stages int) int {
	const least = 72
	if area.Width < least || stages < 2 || runs > 1 && !isAlone {
		return 0
	}
	return min(36, max(26, area.Width/4))
}

// TerminalSize is that of a pane of its own for one of some runs, on a page that fills an area.
func TerminalSize(area look.Rect, isAlone bool, runs []record.Run) proc.Size {
	stages := 0
	for _, run := range runs {
		stages += len(run.Stages)
	}
	return proc.Size{
		Columns: max(20, area.Width-treeWidth(area, isAlone, len(runs), stages)-2), Rows: max(paneRows, area.Height-3),
	}
}

// shown are the nodes that get panes: of each run its live stages, or else the one that matters most.
func (p *Page) shown() (nodes []node) {
	for _, id := range p.ids {
		lead := p.nodes[p.mostRelevantIn(id)]
		if id == p.focus.run {
			lead = p.current()
		}
		if !lead.isLive() {
			nodes = append(nodes, lead)
			continue
		}
		for _, n := range p.nodes {
			if n.run == id && n.isLive() {
				nodes = append(nodes, n)
			}
		}
	}
	// The tree shows the other stages, so only the running ones get panes.
	if p.isAlone && p.current().isLive() {
		return slices.DeleteFunc(nodes, func(n node) bool { return !n.isLive() })
	} else if p.isAlone {
		return []node{p.current()}
	}
	return nodes
}

// tiled lays out as many nodes as fit, with the one in focus among them.
func tiled(nodes []node, focus nodeKey, area look.Rect) (rows [][]tile) {
	columns := 1
	if len(nodes) > 1 && area.Width >= 2*paneColumns {
		columns = 2
	}
	if room := min(maxPanes-2, columns*max(1, area.Height/paneRows)); len(nodes) > room {
		at := indexOf(nodes, focus)
		nodes = nodes[max(0, at-room+1):][:room]
	}
	chunks := slices.Collect(slices.Chunk(nodes, columns))
	for i, chunk := range chunks {
		var line look.Rect
		line, area = area.CutTop(area.Height / (len(chunks) - i))
		var row []tile
		for j, n := range chunk {
			var cell look.Rect
			cell, line = line.CutLeft(line.Width / (len(chunk) - j))
			row = append(row, tile{n, cell})
		}
		rows = append(rows, row)
	}
	return rows
}
