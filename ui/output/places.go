package output

import (
	"fmt"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/ui/look"
	"devtask/ui/places"
	"devtask/ui/screen"
)

// placeList is the file:line places in a pane.
type placeList struct {
	// isAsked is set once the search has begun.
	isAsked bool
	all     []places.Place
	// first is the number of the line with Row 0.
	first  int
	cursor look.Cursor
	// isVisited is set once the user has gone to one.
	isVisited bool
}

type foundPlaces struct {
	pane *pane
	list placeList
	// isWanted is set when the user asked for them.
	isWanted bool
}

func (p *Page) findPlaces(n node, one *pane, isWanted bool) screen.Work {
	one.places.isAsked = true
	lines, first := one.lines()
	ctx, engine, run, stage := p.ctx, p.state.Engine, n.of.Run, *n.stage
	return func() tea.Msg {
		for i, line := range lines {
			lines[i] = ansi.Strip(line)
		}
		list := placeList{all: places.Find(lines, engine.FilesNamedBy(ctx, run, stage)), first: first}
		return foundPlaces{pane: one, list: list, isWanted: isWanted}
	}
}

func (p *Page) takePlaces(found foundPlaces) screen.Intent {
	one := found.pane
	// A stage that still runs is looked at again when it has failed.
	found.list.isAsked = one.isFullyRead
	one.places = found.list
	switch {
	case !found.isWanted:
	case len(one.places.all) == 0:
		return screen.Status("This output names no line of the project's files.")
	default:
		one.visit(0)
	}
	return nil
}

func (p *pane) visit(at int) {
	l := &p.places
	l.cursor.At, l.isVisited = (at+len(l.all))%len(l.all), true
	p.Reveal(l.first + l.all[l.cursor.At].Row)
}

func (l *placeList) decorate(number int, line string) string {
	if l.isVisited && number == l.first+l.all[l.cursor.At].Row {
		return reversed(ansi.Strip(line))
	}
	return line
}

// placeBindings leave n to a search, while there is one.
func (p *Page) placeBindings(n node, one *pane) (b screen.Bindings) {
	l := &one.places
	if len(l.all) == 0 {
		if !one.Searching() && (!l.isAsked || !one.isFullyRead) {
			b.Add("n", "find the file:line places", "", func() screen.Intent { return p.findPlaces(n, one, true) })
		}
		return b
	}
	b.Change(!one.Searching(), "n", "next file:line place", "next", func() {
		if l.isVisited {
			l.cursor.At++
		}
		one.visit(l.cursor.At)
	})
	b.Change(!one.Searching(), "N", "previous place", "", func() { one.visit(l.cursor.At - 1) })
	place := l.all[l.cursor.At]
	b.Offer(true, "e", "edit the file that failed, at this place", "edit",
		screen.EditInRun{Run: n.run, File: place.File, Line: place.Line, Column: place.Column})
	return b
}

// rows is how many the list takes of a page's.
func (l *placeList) rows(height int) int {
	if len(l.all) == 0 || height < 12 {
		return 0
	}
	return 2 + min(len(l.all), max(2, height/6))
}

func (p *pane) viewPlaces(c screen.Canvas, area look.Rect) string {
	l, inner := &p.places, area.Inner()
	c.Focused = false // the pane above has the bar
	c.OnWheelStep(area, func(by int) { p.visit(max(0, min(l.cursor.At+by, len(l.all)-1))) })
	from, to := l.cursor.Window(len(l.all), inner.Height)
	var lines []string
	for i, place := range l.all[from:to] {
		where := look.Tail(fmt.Sprintf("%s:%d", text.Safe(place.File), place.Line), inner.Width-2)
		label := c.Accent(where) + " " + text.Safe(place.Message)
		lines = append(lines, c.Row(label, "", inner.Width, from+i == l.cursor.At))
		c.OnClick(inner.Row(i), screen.Does(func() { p.visit(from + i) }))
	}
	note := c.Dim(fmt.Sprintf("%d of %d", l.cursor.At+1, len(l.all)))
	box := screen.Box{Title: c.Bold("Places"), Note: note, Window: screen.Window{From: from, To: to, Of: len(l.all)}}
	return c.Box(box, lines, area)
}
