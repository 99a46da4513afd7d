// Package look lays out blocks of styled text. It holds no state and knows no run.
package look

import (
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"devtask/ui/logview"
)

// Style is a plain style that can draw bold and reverse, also under NO_COLOR.
func Style() lipgloss.Style {
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(termenv.ANSI)
	return renderer.NewStyle()
}

// Fit cuts or pads a line to exactly width columns.
func Fit(line string, width int) string {
	if width <= 0 {
		return ""
	}
	if ansi.StringWidth(line) > width {
		line = ansi.Truncate(line, width, "…")
	}
	return line + strings.Repeat(" ", max(0, width-ansi.StringWidth(line)))
}

// Tail cuts the start off a path that is wider than width.
func Tail(path string, width int) string {
	if over := ansi.StringWidth(path) - width; over > 0 {
		return ansi.TruncateLeft(path, over+1, "…")
	}
	return path
}

// AlignEnds puts right at the end of a line, and cuts left to make room.
func AlignEnds(left, right string, width int) string {
	room := width - ansi.StringWidth(right) - 1
	if right == "" || room < width/3 {
		return Fit(left, width)
	}
	return Fit(left, room) + " " + right
}

// Fill makes a block of exactly an area's size.
func Fill(lines []string, area Rect) string {
	block := make([]string, area.Height)
	copy(block, lines)
	for i := range block {
		block[i] = Fit(block[i], area.Width)
	}
	return strings.Join(block, "\n")
}

func present(blocks []string) []string {
	return slices.DeleteFunc(blocks, func(block string) bool { return block == "" })
}

// JoinHorizontal joins blocks from left to right. An empty one takes no room.
func JoinHorizontal(blocks ...string) string {
	return lipgloss.JoinHorizontal(lipgloss.Top, present(blocks)...)
}

// JoinVertical joins blocks from the top down. An empty one takes no room.
func JoinVertical(blocks ...string) string {
	return lipgloss.JoinVertical(lipgloss.Left, present(blocks)...)
}

// Wrap breaks lines at words, keeping their indentation.
func Wrap(lines []string, width int) []string {
	var wrapped []string
	for _, line := range lines {
		body := strings.TrimLeft(strings.ReplaceAll(line, "\t", "  "), " ")
		indent := strings.Repeat(" ", min(len(line)-len(strings.TrimLeft(line, " ")), width/4))
		for _, row := range logview.Wrap(body, width-len(indent)) {
			wrapped = append(wrapped, indent+row)
		}
	}
	return wrapped
}

// Overlay lays a block over another at an area. What lies beside it stays.
func Overlay(behind []string, block string, area Rect) {
	for i, line := range strings.Split(block, "\n") {
		if y := area.Y + i; y < len(behind) {
			// Half of a wide character becomes a space.
			left := Fit(ansi.Truncate(behind[y], area.X, ""), area.X)
			room := ansi.StringWidth(behind[y]) - area.X - area.Width
			right := ansi.TruncateLeft(behind[y], area.X+area.Width, "")
			if ansi.StringWidth(right) > room {
				right = " " + ansi.TruncateLeft(behind[y], area.X+area.Width+1, "")
			}
			behind[y] = left + ansi.ResetStyle + line + right
		}
	}
}

// BordersOf blanks all of a plain line but the lines of its boxes.
func BordersOf(line string) string {
	var kept strings.Builder
	for line != "" {
		cluster, width := ansi.FirstGraphemeCluster(line, ansi.GraphemeWidth)
		line = line[len(cluster):]
		if !strings.ContainsAny(cluster, "╭╮╰╯─│┏┓┗┛━┃█") {
			cluster = strings.Repeat(" ", width)
		}
		kept.WriteString(cluster)
	}
	return kept.String()
}

// Rect is a part of the screen.
type Rect struct{ X, Y, Width, Height int }

// Has reports whether a cell lies in it.
func (r Rect) Has(x, y int) bool { return x >= r.X && x < r.X+r.Width && y >= r.Y && y < r.Y+r.Height }

// CutTop splits off some rows, or as many as it has.
func (r Rect) CutTop(rows int) (top, rest Rect) {
	rows = max(0, min(rows, r.Height))
	return Rect{r.X, r.Y, r.Width, rows}, Rect{r.X, r.Y + rows, r.Width, r.Height - rows}
}

// CutBottom is CutTop from the other end.
func (r Rect) CutBottom(rows int) (rest, bottom Rect) { return r.CutTop(r.Height - rows) }

// CutLeft splits off some columns.
func (r Rect) CutLeft(columns int) (left, rest Rect) {
	columns = max(0, min(columns, r.Width))
	return Rect{r.X, r.Y, columns, r.Height}, Rect{r.X + columns, r.Y, r.Width - columns, r.Height}
}

// Inner is what a border leaves of it.
func (r Rect) Inner() Rect { return Rect{r.X + 1, r.Y + 1, max(0, r.Width-2), max(0, r.Height-2)} }

// Row is one of its rows.
func (r Rect) Row(n int) Rect { return Rect{r.X, r.Y + n, r.Width, 1} }
