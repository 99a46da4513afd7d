package output

import (
	"strings"

	"devtask/internal/proc"

	"github.com/charmbracelet/x/ansi"

	"devtask/task/stage"
	"devtask/ui/logview"
)

// screenLines is what fits of a screen, with the cursor in sight and, if typing, drawn.
func screenLines(screen *stage.Screen, height int, colour, typing bool) []string {
	first := max(0, min(screen.Row-height+1, len(screen.Rows)))
	rows := screen.Rows[first:min(len(screen.Rows), first+height)]
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = logview.Row(row, colour)
		if typing && !screen.CursorHidden && first+i == screen.Row {
			lines[i] = withCursor(lines[i], screen.Column)
		}
	}
	return lines
}

func withCursor(line string, column int) string {
	line += strings.Repeat(" ", max(0, column+2-ansi.StringWidth(line)))
	under, width := ansi.FirstGraphemeCluster(ansi.Strip(ansi.TruncateLeft(line, column, "")), ansi.GraphemeWidth)
	return ansi.Truncate(line, column, "") + reversed(under) +
		strings.TrimRight(ansi.TruncateLeft(line, column+width, ""), " ")
}

func reversed(plain string) string { return "\x1b[0;7m" + plain + ansi.ResetStyle }

// fitTerminals gives the stages' terminals the sizes of their panes. A preview from the list
// of runs leaves one as it is, since another terminal may be using it.
func (p *Page) fitTerminals() {
	if p.typing.sizes == nil {
		p.typing.sizes = map[nodeKey]proc.Size{}
	}
	for _, t := range p.tiles {
		now := p.screenOf(t.node)
		size := proc.Size{Columns: t.area.Inner().Width, Rows: t.area.Inner().Height}
		if now != nil && (p.hasKeys || p.state.IsOwn(t.run)) && p.typing.sizes[t.nodeKey] != size {
			p.typing.sizes[t.nodeKey] = size
			t.of.Input.Resize(t.stage.Name, size.Columns, size.Rows)
		}
	}
}
