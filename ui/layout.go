package ui

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/bubbles/spinner"
	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/theme"
)

const (
	// chromeRows are the header and the footer.
	chromeRows = 2
	// narrow is the width below which two columns become one.
	narrow               = 64
	leastWide, leastTall = 24, 7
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
				open, row = row[at:at+strings.IndexByte(row[at:], 'm')+1], row+ansi.ResetStyle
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
	parts, style := strings.Split("╭╮╰╯─│", ""), t.Dim
	if b.focused {
		parts, style = strings.Split("┏┓┗┛━┃", ""), t.Accent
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

// row is a line of a list. The one under the cursor has an arrow as well as a bar.
func (a *app) row(left, right string, width int, selected bool) string {
	if selected {
		return a.Theme.Selected("›" + ansi.Strip(spread(left, right, width-1)))
	}
	return " " + spread(left, right, width-1)
}

// mark is the sign of a status; that of running spins.
func (a *app) mark(status record.Status) string {
	if frames := spinner.MiniDot.Frames; status == record.Running {
		return a.Theme.Accent(frames[a.frame%len(frames)])
	}
	return a.Theme.Mark(status)
}

func (a *app) View() string {
	if a.width < leastWide || a.height < leastTall {
		lines := []string{fmt.Sprintf("devtask needs %d×%d.", leastWide, leastTall), "Ctrl-C stops and saves."}
		return strings.Join(fill(lines, a.width, min(a.height, 2)), "\n")
	}
	header, height := a.Theme.Bold(" devtask"), a.height-chromeRows
	var body []string
	if top := a.top(); top != nil {
		header += a.Theme.Dim(" › ") + top.title()
		body = top.body(a.width, height)
	}
	if a.watching {
		header = spread(header, a.Theme.Accent("Watching for saves "), a.width)
	}
	body, footer := fill(body, a.width, height), a.footer()
	if d := a.dialog; d != nil && d.inline {
		footer = " " + d.heading + ": " + d.field(a.width-len(d.heading)-4)
	} else if d != nil {
		body, footer = d.over(a, body), " "+a.Theme.Dim(d.hints())
	}
	return fit(header, a.width) + "\n" + strings.Join(body, "\n") + "\n" + fit(footer, a.width)
}

func (a *app) footer() string {
	t := a.Theme
	help := t.Accent("?") + t.Dim(" keys ")
	if a.flash != "" {
		return spread(" "+t.Warn(text.Safe(text.FirstLine(a.flash))), help, a.width)
	}
	line := ""
	for _, b := range a.allBindings() {
		if b.hint == "" {
			continue
		}
		if next := " " + t.Accent(keyNames(strings.Fields(b.keys)[0])) + " " + t.Dim(b.hint) + " "; ansi.StringWidth(line+next+help) < a.width {
			line += next
		}
	}
	return spread(line, help, a.width)
}
