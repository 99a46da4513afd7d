package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task/live"
	"devtask/ui/board"
	"devtask/ui/look"
	"devtask/ui/output"
	"devtask/ui/screen"
)

func (a *app) draw() {
	a.zones = nil
	if a.isTooSmall() {
		lines := []string{fmt.Sprintf("devtask needs %d×%d.", minWidth, minHeight), "Ctrl-C stops and saves."}
		a.frame = look.Fill(lines, look.Rect{Width: a.width, Height: min(a.height, 2)})
		return
	}
	c := screen.Canvas{Theme: a.Theme, Animated: a.isAnimated(), Frame: a.ticks, Zones: &a.zones}
	l := a.layout()
	lines := slices.Concat([]string{a.header(c)}, strings.Split(a.viewBody(c, l), "\n"))
	var footer string
	if a.dialog == nil {
		footer = a.footer(c)
	} else {
		a.zones, c.Focused = nil, true
		footer = a.dialog.Footer(c, a.width)
		a.overlayDialog(c, lines, l.body)
	}
	a.frame = strings.Join(append(lines, look.Fit(footer, a.width)), "\n")
}

// overlayDialog dims the body, and lays the dialog over it. One that asks in the footer covers nothing.
func (a *app) overlayDialog(c screen.Canvas, lines []string, body look.Rect) {
	block, area := a.dialog.View(c, body)
	if block == "" {
		return
	}
	for y := body.Y; y < body.Y+body.Height; y++ {
		behind := ansi.Strip(lines[y])
		if area.Has(area.X, y) { // scraps of words beside it would only be noise
			behind = look.BordersOf(behind)
		}
		lines[y] = c.Dim(behind)
	}
	look.Overlay(lines, block, area)
}

func (a *app) viewBody(c screen.Canvas, l layout) string {
	part := func(view func(screen.Canvas, look.Rect) string, room look.Rect, at area) string {
		if room.Width == 0 || room.Height == 0 {
			return ""
		}
		c.Focused = a.focus == at
		return view(c, room)
	}
	main := func(screen.Canvas, look.Rect) string { return look.Fill(nil, l.main) }
	switch {
	case a.focus == onTasks:
		main = a.tasks.Preview
	case a.shown() != nil:
		main = a.shown().View
	case a.isDashboard():
		main = func(c screen.Canvas, room look.Rect) string {
			return c.Box(screen.Box{}, []string{c.Dim(" The run that you choose shows here.")}, room)
		}
	}
	side := look.JoinVertical(part(a.tasks.View, l.tasks, onTasks), part(a.runs.View, l.runs, onRuns))
	return look.JoinHorizontal(side, part(main, l.main, onPage))
}

func (a *app) header(c screen.Canvas) string {
	var news []string
	live := a.state.Live()
	waiting := len(slices.DeleteFunc(slices.Clone(live), func(run *board.Run) bool { return !run.Waiting }))
	if a.isDashboard() && waiting > 0 {
		news = append(news, c.Warn(fmt.Sprintf("%d waiting", waiting)))
	}
	if a.isDashboard() && len(live) > waiting {
		news = append(news, c.Accent(fmt.Sprintf("%d running", len(live)-waiting)))
	}
	if slices.ContainsFunc(a.state.Open(), func(call board.Call) bool { return call.IsIdle }) {
		news = append(news, c.Accent("Watching for saves"))
	}
	right := strings.Join(news, c.Dim(" · ")) + " "
	title := look.Tail(text.Safe(a.state.Engine.Config.Dir), a.width-13-ansi.StringWidth(right))
	if a.shown() != nil {
		title = a.shown().Title(c)
	}
	return look.AlignEnds(c.Bold(" devtask")+c.Dim(" › ")+title, right, a.width)
}

func (a *app) footer(c screen.Canvas) string {
	said := text.Safe(text.FirstLine(a.statusLine))
	if page := a.typingPage(); page != nil {
		name, _ := page.TypingTo()
		if a.state.Run(page.Current()).Progress == live.InputDropped {
			said = live.InputDropped
		}
		return c.Hints(output.LeaveKey, "leave") + " " + cmp.Or(said, "Your keys go to "+text.Safe(name))
	}
	if a.isStopping() {
		said = cmp.Or(said, "Stopping, then saving. Ctrl-C again kills at once, and still saves.")
	}
	menu := c.Hints("?", "keys")
	if a.focus == onRuns && a.isFiltering() {
		menu = ""
	}
	if said != "" {
		return look.AlignEnds(" "+c.Warn(said), menu, a.width)
	}
	line, row := "", look.Rect{Y: a.height - 1, Width: a.width, Height: 1}
	for _, b := range a.footerBindings(a.width - ansi.StringWidth(menu) - 1) {
		hint := c.Hints(b.Key(), b.Hint)
		var cell look.Rect
		cell, row = row.CutLeft(ansi.StringWidth(hint))
		c.OnClick(cell, b.Do)
		line += hint
	}
	return look.AlignEnds(line, menu, a.width)
}

// footerBindings are the bindings that fit in the footer. The keys that quit or go back are always included.
func (a *app) footerBindings(room int) []screen.Binding {
	all := slices.DeleteFunc(screen.Reachable(a.bindings()), func(b screen.Binding) bool {
		isLetter := len(b.Key()) == 1 && (a.focus == onRuns || b.Key() == strings.ToLower(b.Key()))
		return b.Hint == "" || isLetter && a.isFiltering()
	})
	for _, b := range all {
		room -= ansi.StringWidth(b.Key()+b.Hint) + 3
	}
	for i := len(all) - 1; i > 0 && room < 0; i-- {
		if b := all[i]; !slices.Contains([]string{"q", "esc", "→"}, b.Key()) {
			room += ansi.StringWidth(b.Key()+b.Hint) + 3
			all = slices.Delete(all, i, i+1)
		}
	}
	return all
}
