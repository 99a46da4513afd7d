// Package result is the page that shows what a run changed, or how two results differ, and
// offers what can be done with that.
package result

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/look"
	"devtask/ui/screen"
	"devtask/ui/theme"
)

// The files of a live run are read again after rereadEvery, or rereadRest times as long as that took.
const (
	rereadEvery = time.Second
	rereadRest  = 10
)

// Page is the model.
type Page struct {
	ctx     context.Context //nolint:containedctx // ends with the page
	close   context.CancelFunc
	theme   theme.Theme
	isAlone bool
	address screen.Address
	state   *board.State

	changes
	// isRead is set once there are changes.
	isRead, isReading bool
	// askedResult and askedStatus are the run's, as of the last time that they were asked for.
	askedResult *record.Result
	askedStatus record.Status
	rereadAt    time.Time

	cursor look.Cursor
	// hunk is the one that x marks, in the file under the cursor.
	hunk  int
	marks marks
	// choice is an index into the choices. The first changes nothing.
	choice            int
	isZoomed, hasKeys bool
	// showsChoices is set if the last View had room for them.
	showsChoices bool
	// window is where the last View had the diff.
	window look.Rect
}

// changes is the message that brings what a page shows.
type changes struct {
	page *Page
	set  record.ChangeSet
	diff *diff
	err  error
	took time.Duration
}

// New returns a page, which has yet to get a state.
func New(ctx context.Context, t theme.Theme, isAlone bool, address screen.Address) *Page {
	p := &Page{theme: t, isAlone: isAlone, address: address, marks: marks{}}
	p.ctx, p.close = context.WithCancel(ctx)
	return p
}

// Address implements screen.Page.
func (p *Page) Address() screen.Address { return p.address }

// Current implements screen.Page.
func (p *Page) Current() record.ID { return p.address.Runs[len(p.address.Runs)-1] }

// InView implements screen.Page.
func (p *Page) InView() []record.ID { return p.address.Runs }

// IsZoomed implements screen.Page.
func (p *Page) IsZoomed() bool { return p.isZoomed && p.hasKeys }

// IsLive implements screen.Page.
func (p *Page) IsLive() bool { return p.run().IsLive() }

// Close implements screen.Page.
func (p *Page) Close() { p.close() }

func (p *Page) run() *board.Run { return p.state.Run(p.Current()) }

func (p *Page) isComparison() bool { return p.address.Kind == screen.Comparison }

// Update implements screen.Model.
func (p *Page) Update(msg tea.Msg) screen.Intent {
	switch msg := msg.(type) {
	case *board.State:
		p.state = msg
		if latest := msg.Latest(p.Current()); latest != p.Current() && !p.isComparison() {
			p.address, p.askedStatus = screen.At(screen.Result, latest), ""
		}
	case screen.Focus:
		p.hasKeys = bool(msg)
	case screen.Drawn, screen.Tick:
		return p.read()
	case changes:
		if msg.page == p {
			p.take(msg)
		}
	}
	return nil
}

// read asks for the changes, unless it has those of the run as it is.
func (p *Page) read() screen.Intent {
	run := p.run()
	isSame := p.askedStatus == run.Status && reflect.DeepEqual(p.askedResult, run.Result)
	if p.isReading || isSame && (!run.IsLive() || time.Now().Before(p.rereadAt)) {
		return nil
	}
	if !isSame {
		p.choice = 0
	}
	p.isReading = true
	p.askedResult, p.askedStatus = run.Result, run.Status
	ctx, engine, ids, t, whole := p.ctx, p.state.Engine, p.address.Runs, p.theme, p.command()
	return screen.Work(func() tea.Msg {
		c, started := changes{page: p}, time.Now()
		if len(ids) == 2 {
			c.set, c.err = engine.Compare(ctx, ids[0], ids[1])
		} else {
			c.set, c.err = engine.Changes(ctx, ids[0])
		}
		c.diff, c.took = diffFrom(t, c.set.Files, 0, whole), time.Since(started)
		return c
	})
}

func (p *Page) command() string {
	command := "devtask diff"
	for _, id := range p.address.Runs {
		command += " " + string(id)
	}
	return command
}

// take shows new changes, and keeps the scroll position.
func (p *Page) take(c changes) {
	p.isReading = false
	p.rereadAt = time.Now().Add(max(rereadEvery, rereadRest*c.took))
	if p.isRead && c.err == nil && p.err == nil && reflect.DeepEqual(c.set, p.set) {
		return
	}
	path, below := "", 0
	hadFile := p.cursor.At < len(p.set.Files)
	if hadFile {
		path = p.file().Path
		below = p.diff.Top() - p.diff.lines[headingOf(p.cursor.At)]
	}
	p.changes, p.isRead = c, true
	p.marks = marks{}
	p.pointAt(headingOf(0))
	p.diff.Decorate(p.decorate)
	if hadFile && len(c.set.Files) > 0 {
		p.showFile(max(0, slices.IndexFunc(c.set.Files, func(f record.FileChange) bool { return f.Path == path })))
		p.diff.Show(max(0, p.diff.Top()+below))
	}
}

func (p *Page) file() record.FileChange { return p.set.Files[p.cursor.At] }

// pointAt moves the cursor, and not the window.
func (p *Page) pointAt(at position) { p.cursor.At, p.hunk = at.file, max(0, at.hunk) }

func (p *Page) showFile(at int) { p.show(headingOf(max(0, min(at, len(p.set.Files)-1)))) }

func (p *Page) show(at position) {
	if _, has := p.diff.lines[at]; !has {
		wrap := p.diff.Wrap
		p.diff = diffFrom(p.theme, p.set.Files, at.file, p.command())
		p.diff.Wrap = wrap
		p.diff.Decorate(p.decorate)
	}
	p.pointAt(at)
	line, hasHunk := p.diff.lines[position{at.file, p.hunk}]
	const low = 10
	switch {
	case hasHunk && p.window.Height < low: // headings and context would fill it
		isChange := func(text string) bool { return !strings.HasPrefix(text, " ") }
		line += max(0, slices.IndexFunc(p.file().Hunks[p.hunk].Lines, isChange))
	case p.hunk == 0:
		line = p.diff.lines[headingOf(at.file)]
	}
	p.diff.Show(line)
}

// nextHunk goes on into the next file, or back into the one before.
func (p *Page) nextHunk(by int) {
	at := position{p.cursor.At, p.hunk + by}
	if _, has := p.diff.lines[at]; has && at.hunk >= 0 {
		p.show(at)
		return
	}
	at.file += by
	if at.file >= 0 && at.file < len(p.set.Files) {
		p.showFile(at.file)
		last := position{at.file, len(p.file().Hunks) - 1}
		if _, has := p.diff.lines[last]; has && by < 0 {
			p.show(last)
		}
	}
}

// followScroll moves the cursor to what is at the top of the window.
func (p *Page) followScroll() { p.pointAt(p.diff.positionAt(p.diff.Top())) }
