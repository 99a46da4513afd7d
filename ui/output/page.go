// Package output has the pages that show runs at work: their stages' panes, and the grid of --each.
package output

import (
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/look"
	"devtask/ui/screen"
	"devtask/ui/theme"
)

// Page shows runs as a tree, beside the output of their stages.
type Page struct {
	ctx    context.Context //nolint:containedctx // the life of the interface
	colour bool
	// isAlone is set when no panel lists the runs.
	isAlone bool
	ids     []record.ID
	state   *board.State

	nodes  []node
	cursor look.Cursor
	focus  nodeKey
	// userHasMoved is set once the user has moved, and failureShown once a failure has had the focus.
	userHasMoved, failureShown bool
	isZoomed, hasKeys          bool

	// tiles are the panes of the last View, and listsAll whether that had the tree.
	tiles    []tile
	listsAll bool
	panes    map[string]*pane
	typing   typing
}

// New returns a page, which has yet to get a state.
func New(ctx context.Context, t theme.Theme, isAlone bool, address screen.Address) *Page {
	return &Page{
		ctx:     ctx,
		colour:  t.Colour,
		isAlone: isAlone,
		ids:     slices.Clone(address.Runs),
		panes:   map[string]*pane{},
		typing:  typing{byHand: map[nodeKey]bool{}},
	}
}

// Address implements screen.Page.
func (p *Page) Address() screen.Address { return screen.At(screen.Output, p.ids...) }

// Current implements screen.Page.
func (p *Page) Current() record.ID { return p.current().run }

// IsZoomed implements screen.Page.
func (p *Page) IsZoomed() bool { return p.isZoomed && p.hasKeys }

// InView implements screen.Page.
func (p *Page) InView() (ids []record.ID) {
	if p.listsAll || len(p.ids) == 1 {
		return p.ids
	}
	for _, t := range p.tiles {
		ids = append(ids, t.run)
	}
	return slices.Compact(ids)
}

// IsLive implements screen.Page.
func (p *Page) IsLive() bool {
	return slices.ContainsFunc(p.nodes, func(n node) bool { return n.of.IsLive() }) || p.isBehind()
}

// Close implements screen.Page.
func (p *Page) Close() {
	for _, one := range p.panes {
		one.close()
	}
}

// Update implements screen.Model.
func (p *Page) Update(msg tea.Msg) screen.Intent {
	switch msg := msg.(type) {
	case *board.State:
		p.state = msg
		p.arrange()
	case screen.Swap:
		if i := slices.Index(p.ids, msg.Old); i >= 0 {
			p.ids[i] = msg.New
			p.arrange()
			p.point(msg.New)
		}
	case screen.SelectRun:
		if p.Current() != record.ID(msg) {
			p.point(record.ID(msg))
		}
	case screen.TypeTo:
		p.hasKeys, p.userHasMoved, p.focus = true, true, nodeKey{msg.Run, stageNode, msg.Stage}
		p.enter()
	case screen.Focus:
		p.hasKeys = bool(msg)
	case screen.Drawn:
		p.fitTerminals()
		return p.openPanes()
	case screen.Tick:
		hasRead := p.poll()
		hasLeft := p.leaveIfNotAsked()
		if hasRead || hasLeft {
			return screen.Redraw{}
		}
		return nil
	case opened:
		p.take(msg)
	case foundPlaces:
		return p.takePlaces(msg)
	}
	p.enterIfAsked()
	return nil
}

func (p *Page) arrange() {
	p.nodes = nil
	for i, id := range p.ids {
		p.ids[i] = p.state.Latest(id)
		p.nodes = append(p.nodes, nodesOf(p.state.Run(p.ids[i]), len(p.ids) > 1)...)
	}
	at := indexOf(p.nodes, p.focus)
	if at < 0 { // the first look, or a new round of --watch
		p.userHasMoved, p.failureShown = false, false
	}
	// The focus follows the running stage until the user moves it. It goes to the first failure even
	// then, unless they are reading in zoom or typing.
	failed, waiting := slices.IndexFunc(p.nodes, node.hasFailed), slices.IndexFunc(p.nodes, node.waits)
	switch {
	case at >= 0 && p.typing.entered == p.focus && p.nodes[at].isRunning():
	case failed >= 0 && !p.failureShown && !p.isZoomed:
		at = failed
		p.failureShown, p.userHasMoved = true, true
	case waiting >= 0 && at >= 0 && p.nodes[at].isRunning() && !p.shouldKeepFocus(p.nodes[at]):
		at = waiting
		p.typing.byHand[p.nodes[at].nodeKey] = true // a key for the other pane may be on its way
	case p.userHasMoved || at >= 0 && p.nodes[at].isRunning():
	default:
		at = mostRelevant(p.nodes)
		// Among several runs it stays with the one that it is on, while that goes on.
		if run := p.state.Run(p.focus.run); run.IsLive() && slices.Contains(p.ids, run.ID) {
			at = p.mostRelevantIn(run.ID)
		}
	}
	p.cursor.At, p.focus = at, p.nodes[at].nodeKey
}

// shouldKeepFocus reports whether the user has chosen the focused node, reads it, or is asked by it.
func (p *Page) shouldKeepFocus(focused node) bool {
	one := p.paneOf(focused)
	isScrolled := one != nil && !one.Follow
	return p.userHasMoved || p.isZoomed || isScrolled || p.hasQuestion(focused)
}

// mostRelevantIn is mostRelevant for one of the page's runs, or -1.
func (p *Page) mostRelevantIn(id record.ID) int {
	first := slices.IndexFunc(p.nodes, func(n node) bool { return n.run == id })
	if first < 0 {
		return -1
	}
	end := first
	for end < len(p.nodes) && p.nodes[end].run == id {
		end++
	}
	return first + mostRelevant(p.nodes[first:end])
}

func (p *Page) point(id record.ID) {
	if at := p.mostRelevantIn(id); at >= 0 {
		p.selectNode(at)
		p.userHasMoved, p.failureShown = !p.nodes[at].of.IsLive(), true
	}
}

func (p *Page) selectNode(at int) {
	p.cursor.At, p.focus, p.userHasMoved = at, p.nodes[at].nodeKey, true
}

// moveTo is selectNode for a navigation key. It does not enter the stage, since more such keys may follow.
func (p *Page) moveTo(at int) {
	p.selectNode(at)
	if p.hasQuestion(p.current()) {
		p.typing.byHand[p.focus] = true
	}
}

func (p *Page) current() node { return p.nodes[p.cursor.At] }

// moveSelection scrolls where there is no other stage to go to.
func (p *Page) moveSelection(by int) {
	if one := p.paneOf(p.current()); one != nil && (p.isZoomed || len(p.nodes) == 1) {
		one.Scroll(by)
		return
	}
	p.moveTo(max(0, min(p.cursor.At+by, len(p.nodes)-1)))
}

// nextPane goes round the stages that have output, and the runs that have none yet.
func (p *Page) nextPane(direction int) {
	for step := 1; step <= len(p.nodes); step++ {
		at := (p.cursor.At + direction*step + len(p.nodes)) % len(p.nodes)
		if n := p.nodes[at]; n.hasLog() || n.kind == runNode && p.mostRelevantIn(n.run) == at {
			p.moveTo(at)
			return
		}
	}
}
