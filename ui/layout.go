package ui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/ui/theme"
)

const (
	// chromeRows are the header and the footer.
	chromeRows = 2
	// narrow is the width below which two columns become one.
	narrow              = 64
	minWidth, minHeight = 24, 7
)

// sideWidth is the width of a list beside a pane.
func sideWidth(width int) int {
	if width < narrow {
		return 0
	}
	return min(44, max(26, width/4))
}

// fit cuts or pads a line to exactly width columns.
func fit(line string, width int) string {
	if width <= 0 {
		return ""
	}
	line = ansi.Truncate(line, width, "…")
	return line + strings.Repeat(" ", max(0, width-ansi.StringWidth(line)))
}

// spread puts right at the end of a line, and cuts left to make room.
func spread(left, right string, width int) string {
	room := width - ansi.StringWidth(right) - 1
	if right == "" || room < width/3 {
		return fit(left, width)
	}
	return fit(left, room) + " " + right
}

// fill makes a block of exactly width by height.
func fill(lines []string, width, height int) []string {
	block := make([]string, max(0, height))
	for i := range block {
		if i < len(lines) {
			block[i] = lines[i]
		}
		block[i] = fit(block[i], width)
	}
	return block
}

// beside joins blocks of the same height.
func beside(left, right []string) []string {
	joined := make([]string, len(left))
	for i := range joined {
		joined[i] = left[i] + right[i]
	}
	return joined
}

// wrap breaks lines at words, keeping their indentation and their style.
func wrap(lines []string, width int) []string {
	var wrapped []string
	for _, line := range lines {
		body := strings.TrimLeft(strings.ReplaceAll(line, "\t", "  "), " ")
		indent := strings.Repeat(" ", min(len(line)-len(strings.TrimLeft(line, " ")), width/4))
		open := ""
		for row := range strings.SplitSeq(ansi.Wrap(body, max(1, width-len(indent)), ""), "\n") {
			row = open + row
			if at := strings.LastIndex(row, "\x1b["); at >= 0 {
				open = row[at : at+strings.IndexByte(row[at:], 'm')+1]
				row += ansi.ResetStyle
			}
			wrapped = append(wrapped, indent+row)
		}
	}
	return wrapped
}

// box is a frame around lines. The one in focus has a heavier line, and not
// only another colour.
type box struct {
	title, note string
	focused     bool
	style       theme.Style
}

func (b box) draw(t theme.Theme, lines []string, width, height int) []string {
	if width < 6 || height < 3 {
		return fill(lines, width, height)
	}
	parts := strings.Split("╭╮╰╯─│", "")
	style := t.Dim
	if b.focused {
		parts = strings.Split("┏┓┗┛━┃", "")
		style = t.Accent
	}
	if b.style != nil {
		style = b.style
	}
	label := func(s string) (string, string) {
		if s != "" {
			s = " " + ansi.Truncate(s, width-6, "…") + " "
		}
		return s, strings.Repeat(parts[4], max(0, width-3-ansi.StringWidth(s)))
	}
	title, rule := label(b.title)
	block := []string{style(parts[0]+parts[4]) + title + style(rule+parts[1])}
	side := style(parts[5])
	for _, line := range fill(lines, width-2, height-2) {
		block = append(block, side+line+side)
	}
	note, rule := label(b.note)
	return append(block, style(parts[2]+rule)+t.Dim(note)+style(parts[4]+parts[3]))
}
