// Package runs is the panel of all runs, of any terminal. Made wide, it is the history.
package runs

import (
	"cmp"
	"slices"

	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/dialog"
	"devtask/ui/look"
	"devtask/ui/screen"
)

// Panel is the model.
type Panel struct {
	state  *board.State
	rows   []row
	cursor look.Cursor
	// selected stays with its run while the list moves. With none, the cursor is on the first.
	selected record.ID
	marked   []record.ID
	// isHistory is the wide form, which is by time alone.
	isHistory bool
	filter    textinput.Model
	filtering bool
	// height and inSight are from the last View.
	height  int
	inSight []record.ID
}

// New returns the panel for a state.
func New(state *board.State) *Panel {
	p := &Panel{filter: dialog.NewInput("")}
	p.Update(state)
	return p
}

// Update implements screen.Model.
func (p *Panel) Update(msg tea.Msg) screen.Intent {
	switch msg := msg.(type) {
	case *board.State:
		p.state = msg
		p.replace(msg.Latest)
	case screen.Swap:
		p.replace(func(id record.ID) record.ID {
			if id == msg.Old {
				return msg.New
			}
			return id
		})
	}
	return nil
}

// replace moves the cursor and the marks to the runs that have taken the places of theirs.
func (p *Panel) replace(successor func(record.ID) record.ID) {
	p.selected = successor(p.selected)
	for i, id := range p.marked {
		p.marked[i] = successor(id)
	}
	p.arrange()
}

func (p *Panel) arrange() {
	entries := entriesOf(p.state)
	p.marked = slices.DeleteFunc(p.marked, func(id record.ID) bool {
		return !slices.ContainsFunc(entries, func(e *board.Entry) bool { return e.ID == id })
	})
	entries = filtered(entries, p.filter.Value())
	p.rows = nil
	if p.isHistory {
		for _, e := range entries {
			p.rows = append(p.rows, row{Entry: e, group: earlier})
		}
	} else {
		p.rows = grouped(slices.DeleteFunc(entries, p.isShownAsCheck), p.state, max(3, p.height/4))
	}
	p.rows = withReviews(p.rows, p.state)
	p.cursor.At = max(0, slices.IndexFunc(p.rows, func(r row) bool { return r.Entry != nil && r.ID == p.selected }))
	p.skipToRun(1)
}

// isShownAsCheck reports whether the row of another run stands for this one. A check that needs the user, or that
// a filter asks for, has its own too.
func (p *Panel) isShownAsCheck(e *board.Entry) bool {
	needsUser := e.IsLive() && e.Waiting || e.Unsaved
	return p.state.IsCheck(e) && !needsUser && p.filter.Value() == ""
}

// skipToRun moves the cursor off a row that is no run, and turns round at the end of the list.
func (p *Panel) skipToRun(direction int) {
	for _, step := range []int{direction, -direction} {
		for at := p.cursor.At; at >= 0 && at < len(p.rows); at += step {
			if p.rows[at].Entry != nil {
				p.cursor.At = at
				return
			}
		}
	}
}

// Current is the run under the cursor, or nil. From now on the cursor stays with it.
func (p *Panel) Current() *board.Entry {
	if p.cursor.At >= len(p.rows) {
		return nil
	}
	p.selected = p.rows[p.cursor.At].ID
	return p.rows[p.cursor.At].Entry
}

// Select moves the cursor to a run, or with none to the first. For a check it is the row that shows it.
func (p *Panel) Select(id record.ID) {
	if run := p.state.Run(id); run.IsCheck() && !p.isHistory && p.isShownAsCheck(run.Entry()) {
		id = run.Checked.Run
	}
	if p.selected != id {
		p.selected = id
		p.arrange()
	}
}

// ShowHistory changes between the two forms.
func (p *Panel) ShowHistory(on bool) {
	p.isHistory = on
	p.arrange()
}

// IsHistory reports whether it wants the whole screen.
func (p *Panel) IsHistory() bool { return p.isHistory }

// Marked are the marked runs, in the order in which they were marked.
func (p *Panel) Marked() []record.ID { return slices.Clone(p.marked) }

// InSight are the runs of the last View that have files to review.
func (p *Panel) InSight() []record.ID { return p.inSight }

// Address is the page for the marked runs, if there are several, or else for the current one. Marked
// runs of which none has files to compare have their output tiled.
func (p *Panel) Address() (screen.Address, bool) {
	e := p.Current()
	switch {
	case len(p.marked) > 1 && slices.ContainsFunc(p.marked, p.state.HasFiles):
		return screen.At(screen.SideBySide, p.Marked()...), true
	case len(p.marked) > 1:
		return screen.At(screen.Output, slices.Clone(p.marked)...), true
	case e == nil:
		return screen.Address{}, false
	case e.Status == record.Pass && (e.HasChanges() || e.HasOutputs) && !p.state.IsWatched(e.ID):
		return screen.At(screen.Result, e.ID), true
	}
	return screen.At(screen.Output, e.ID), true
}

func (p *Panel) move(by int) {
	p.cursor.Move(by, len(p.rows))
	p.skipToRun(cmp.Or(cmp.Compare(by, 0), 1))
	p.Current()
}

// Typed implements screen.TextInput.
func (p *Panel) Typed(key tea.KeyMsg) (isUsed bool) {
	if !p.filtering {
		return false
	}
	switch key.Type {
	case tea.KeyEnter:
		p.filtering = false
	case tea.KeyRunes, tea.KeySpace, tea.KeyBackspace, tea.KeyCtrlU, tea.KeyCtrlW, tea.KeyLeft, tea.KeyRight:
		p.filter, _ = p.filter.Update(key)
		p.selected = ""
		p.arrange()
	default:
		return false
	}
	return true
}

// IsFiltering reports whether letters and digits go to the filter now.
func (p *Panel) IsFiltering() bool { return p.filtering }

// Bindings implements screen.Model.
func (p *Panel) Bindings() []screen.Binding {
	var b screen.Bindings
	b.Change(p.filtering, "enter", "keep the filter", "done", func() { p.filtering = false })
	b.Change(p.filtering || p.filter.Value() != "", "esc", "clear the filter", "clear", func() {
		p.filter.Reset()
		p.filtering = false
		p.arrange()
	})
	b.Change(len(p.marked) > 0, "esc", "take the marks off", "unmark", func() { p.marked = nil })
	if e := p.Current(); e != nil && !p.filtering {
		b = append(b, p.runBindings(e)...)
	}
	b.Change(!p.filtering && len(p.rows) > 0, "/", "filter the runs", "", func() { p.filtering = true })
	b.Change(len(p.rows) > 1, "g", "go to the first", "", func() { p.move(-len(p.rows)) })
	b.Moves(len(p.rows), p.move)
	return b
}

func (p *Panel) runBindings(e *board.Entry) (b screen.Bindings) {
	opens, _ := p.Address()
	if p.isHistory && !e.IsLive() && len(p.marked) < 2 {
		opens.Kind = screen.Result
	}
	b.Offer(true, "enter right l", "open the run, or the marked", "open", screen.Show(opens))
	b.Offer(len(p.marked) > 1, "o", "tile the output of the marked runs", "output",
		screen.Show(screen.At(screen.Output, p.Marked()...)))
	b.Offer(true, "o", "open its output", "", screen.Show(screen.At(screen.Output, e.ID)))
	markHint := "mark"
	if len(p.marked) > 1 { // the keys for the marked runs need the room
		markHint = ""
	}
	b.Change(len(p.rows) > 1, "space", "mark, to see runs side by side", markHint, func() {
		p.marked = look.Toggled(p.marked, e.ID)
		p.move(1)
	})
	pair := slices.Clone(p.marked)
	if len(pair) == 1 && pair[0] != e.ID {
		pair = append(pair, e.ID)
	}
	isLive := func(id record.ID) bool { return p.state.Run(id).IsLive() }
	canCompare := len(pair) == 2 && !slices.ContainsFunc(pair, isLive)
	b.Offer(canCompare, "=", "compare the two results", "compare", screen.Show(screen.At(screen.Comparison, pair...)))
	return b
}
