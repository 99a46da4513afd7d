package output

import (
	"errors"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"devtask/internal/pathswap"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/ui/logview"
	"devtask/ui/screen"
)

const (
	// backlog is the most of a log that a pane catches up on, and floodBacklog the most while
	// the stage prints faster than that.
	backlog      = 1 << 20
	floodBacklog = 8 << 10
	// tickBudget is what all panes together read between two keys.
	tickBudget = 128 << 10
	// maxPanes bounds the logs that a page holds in memory.
	maxPanes = 12
	// maxClipboard is what terminals take for their clipboard.
	maxClipboard = 64 << 10
)

// pane follows one stage's log. It has no View while that is being read for the first time.
type pane struct {
	*logview.View
	follower *stage.Follower
	// shown writes to the view, with a snapshot's path as the checkout's.
	shown *pathswap.Writer
	// isFlooded is set while output is being skipped, and hasGaps once any was.
	isFlooded, hasGaps bool
	// isFullyRead is set once the stage is over, and all of its log has been read.
	isFullyRead bool
	// isClaimed is set once a page has taken it, and will close it.
	isClaimed bool
	places    placeList
}

// opened is a pane that has caught up, and replaces its placeholder.
type opened struct{ standIn, pane *pane }

func (o opened) ReleaseIfUnclaimed() {
	if !o.pane.isClaimed {
		o.pane.close()
	}
}

func (p *pane) close() {
	if p.follower != nil {
		p.follower.Close()
	}
}

// paneOf is nil until a node has output to show.
func (p *Page) paneOf(n node) *pane {
	if !n.hasLog() || p.panes[n.stage.Log] == nil || p.panes[n.stage.Log].View == nil {
		return nil
	}
	return p.panes[n.stage.Log]
}

// openPanes reads, off the screen's goroutine, the logs that the last View lacked.
func (p *Page) openPanes() screen.Intent {
	var work screen.All
	for _, t := range p.tiles {
		if !t.hasLog() {
			continue
		}
		one := p.panes[t.stage.Log]
		switch {
		case one == nil:
			p.evictPane()
			one = &pane{}
			p.panes[t.stage.Log] = one
			work = append(work, p.open(one, t.node))
		case one.hasGaps && !t.isLive() && one.Follow: // there is time now to read the end in full
			one.hasGaps = false
			work = append(work, p.open(one, t.node))
		case one.isFullyRead && t.hasFailed() && !one.places.isAsked:
			work = append(work, p.findPlaces(t.node, one, false))
		}
	}
	return work
}

func (p *Page) open(standIn *pane, n node) screen.Work {
	s, colour, isLive := *n.stage, p.colour, n.isLive()
	return func() tea.Msg {
		one := &pane{View: logview.NewView(colour), follower: stage.Follow(s.Log)}
		one.shown = pathswap.New(s.Worktree, s.Checkout).Writer(one.View)
		one.Follow, one.Wrap, one.Columns, one.Typed = true, true, s.Columns, s.Input
		one.Decorate(one.places.decorate)
		one.poll(isLive, backlog+1)
		return opened{standIn, one}
	}
}

func (p *Page) take(msg opened) {
	for log, one := range p.panes {
		if one == msg.standIn {
			one.close()
			p.panes[log] = msg.pane
			msg.pane.isClaimed = true
		}
	}
}

func (p *Page) evictPane() {
	for log, one := range p.panes {
		isShown := slices.ContainsFunc(p.tiles, func(t tile) bool { return t.hasLog() && t.stage.Log == log })
		if len(p.panes) >= maxPanes && !isShown {
			one.close()
			delete(p.panes, log)
		}
	}
}

// isBehind reports whether a pane in sight may have more to read.
func (p *Page) isBehind() bool {
	return slices.ContainsFunc(p.tiles, func(t tile) bool {
		one := p.paneOf(t.node)
		return one != nil && !one.isFullyRead
	})
}

func (p *Page) poll() (hasRead bool) {
	for _, t := range p.tiles {
		if one := p.paneOf(t.node); one != nil && !one.isFullyRead {
			one.Columns, one.Typed = t.stage.Columns, t.stage.Input
			hasNews := one.poll(t.isLive(), tickBudget/len(p.tiles))
			hasRead = hasRead || hasNews
			// A child in the background may print until the run is over.
			one.isFullyRead = one.isFullyRead && t.of.Status != record.Running
		}
	}
	return hasRead
}

var errEnough = errors.New("the rest is for the next tick")

// limitWriter stops a copy once it has had some bytes.
type limitWriter struct {
	to   *pathswap.Writer
	left int
}

func (r *limitWriter) Write(data []byte) (int, error) {
	n, _ := r.to.Write(data) // writing to a buffer cannot fail
	r.left -= n
	if r.left <= 0 {
		return n, errEnough
	}
	return n, nil
}

func (p *pane) poll(isLive bool, budget int) (hasRead bool) {
	behind := p.follower.Behind()
	p.isFlooded = isLive && (behind > backlog || p.isFlooded && behind > 8*floodBacklog)
	// Someone who has scrolled up is reading, and fast output must not scroll that out of the buffer.
	if p.isFlooded && !p.Follow {
		return false
	}
	limit := int64(backlog)
	if p.isFlooded {
		limit, p.hasGaps = floodBacklog, true
	}
	err := p.follower.CopyTo(&limitWriter{p.shown, budget}, limit)
	p.isFullyRead = !isLive && err == nil
	if p.isFullyRead {
		_ = p.shown.Flush()
	}
	return behind > 0 || p.isFullyRead
}

// lines are all that the pane holds, and first is the number of the first.
func (p *pane) lines() (lines []string, first int) {
	first, end := p.Span()
	for number := first; number < end; number++ {
		lines = append(lines, p.Line(number))
	}
	return lines, first
}

func (p *pane) copy() screen.Intent {
	lines, _ := p.lines()
	all := ansi.Strip(strings.Join(lines, "\n")) + "\n"
	if len(all) <= maxClipboard {
		return screen.Copy{What: "the output", Text: all}
	}
	_, end, _ := strings.Cut(all[len(all)-maxClipboard:], "\n")
	return screen.Copy{What: "the last 64 KiB of the output", Text: end}
}
