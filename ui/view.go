package ui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/bubbles/spinner"
	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task/record"
)

func (a *app) View() string {
	if a.width < minWidth || a.height < minHeight {
		lines := []string{fmt.Sprintf("devtask needs %d×%d.", minWidth, minHeight), "Ctrl-C stops and saves."}
		return strings.Join(fill(lines, a.width, min(a.height, 2)), "\n")
	}
	header := a.Theme.Bold(" devtask")
	height := a.height - chromeRows
	var body []string
	if top := a.top(); top != nil {
		header += a.Theme.Dim(" › ") + top.title()
		body = top.body(a.width, height)
	}
	if a.watching {
		header = spread(header, a.Theme.Accent("Watching for saves "), a.width)
	}
	body = fill(body, a.width, height)
	footer := a.footer()
	if d := a.dialog; d != nil && d.inline {
		footer = " " + d.heading + ": " + d.field(a.width-len(d.heading)-4)
	} else if d != nil {
		body = d.over(a, body)
		footer = " " + a.Theme.Dim(d.hints())
	}
	return fit(header, a.width) + "\n" + strings.Join(body, "\n") + "\n" + fit(footer, a.width)
}

func (a *app) footer() string {
	t := a.Theme
	if s, ok := a.top().(*runScreen); ok && s.entered != "" {
		said := cmp.Or(a.flash, "Your keys go to "+s.current().stage.Name)
		return " " + t.Accent("ctrl+]") + t.Dim(" leave  ") + text.Safe(text.FirstLine(said))
	}
	help := t.Accent("?") + t.Dim(" keys ")
	if a.flash != "" {
		return spread(" "+t.Warn(text.Safe(text.FirstLine(a.flash))), help, a.width)
	}
	line := ""
	for _, b := range a.allBindings() {
		if b.hint == "" {
			continue
		}
		next := " " + t.Accent(keyNames(strings.Fields(b.keys)[0])) + " " + t.Dim(b.hint) + " "
		if ansi.StringWidth(line+next+help) < a.width {
			line += next
		}
	}
	return spread(line, help, a.width)
}

// mark is the sign of a status; that of running spins.
func (a *app) mark(status record.Status) string {
	if frames := spinner.MiniDot.Frames; status == record.Running {
		return a.Theme.Accent(frames[a.frame%len(frames)])
	}
	return a.Theme.Mark(status)
}
