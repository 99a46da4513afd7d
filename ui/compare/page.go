// Package compare is the page that shows runs side by side: the status of each, its checks, whether it merges
// into the user's branch, and its files.
package compare

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/look"
	"devtask/ui/screen"
)

// Page is the model.
type Page struct {
	state  *board.State
	ids    []record.ID
	cursor look.Cursor
	// scrolled is how many files each list has above its first row.
	scrolled int
	hasKeys  bool
	inView   []record.ID
}

// New returns a page, which has yet to get a state.
func New(ids []record.ID) *Page { return &Page{ids: slices.Clone(ids)} }

// Update implements screen.Model.
func (p *Page) Update(msg tea.Msg) screen.Intent {
	switch msg := msg.(type) {
	case *board.State:
		p.state = msg
		for i, id := range p.ids {
			p.ids[i] = msg.Latest(id)
		}
	case screen.Swap:
		if i := slices.Index(p.ids, msg.Old); i >= 0 {
			p.ids[i] = msg.New
		}
	case screen.SelectRun:
		if i := slices.Index(p.ids, record.ID(msg)); i >= 0 {
			p.cursor.At = i
		}
	case screen.Focus:
		p.hasKeys = bool(msg)
	}
	return nil
}

// Title implements screen.Page.
func (p *Page) Title(screen.Canvas) string { return text.Count(len(p.ids), "run") + " side by side" }

// Address implements screen.Page.
func (p *Page) Address() screen.Address { return screen.At(screen.SideBySide, p.ids...) }

// Current implements screen.Page.
func (p *Page) Current() record.ID { return p.ids[p.cursor.At] }

// InView implements screen.Page.
func (p *Page) InView() []record.ID { return p.inView }

// IsLive implements screen.Page. The board says when anything here changes.
func (*Page) IsLive() bool { return false }

// IsZoomed implements screen.Page.
func (p *Page) IsZoomed() bool { return p.hasKeys }

// Close implements screen.Page.
func (*Page) Close() {}

// Actions implements screen.Page. The interface adds the keys of the current run's result.
func (*Page) Actions() []screen.Binding { return nil }

// Bindings implements screen.Model.
func (p *Page) Bindings() []screen.Binding {
	var b screen.Bindings
	move := func(by int) { p.cursor.At = (p.cursor.At + by + len(p.ids)) % len(p.ids) }
	b.Offer(true, "enter D", "open this run's diff", "diff", screen.Show(screen.At(screen.Result, p.Current())))
	b.Change(true, "right l tab", "next run", "", func() { move(1) })
	b.Change(true, "left h shift+tab", "previous run", "", func() { move(-1) })
	b.Change(true, "down j", "scroll the files down", "", func() { p.scroll(1) })
	b.Change(true, "up k", "scroll the files up", "", func() { p.scroll(-1) })
	b.Offer(true, "o", "tile the output of these runs", "output", screen.Show(screen.At(screen.Output, p.ids...)))
	next := (p.cursor.At + 1) % len(p.ids)
	pair := []record.ID{p.ids[min(p.cursor.At, next)], p.ids[max(p.cursor.At, next)]}
	isLive := func(id record.ID) bool { return p.state.Run(id).IsLive() }
	b.Offer(!slices.ContainsFunc(pair, isLive), "=", "compare this result with the next", "",
		screen.Show(screen.At(screen.Comparison, pair...)))
	return b
}

func (p *Page) scroll(rows int) { p.scrolled = max(0, p.scrolled+rows) }
