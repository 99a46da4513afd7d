package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/pathswap"
	"devtask/internal/proc"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/ui/logview"
)

const (
	// backlog is the most that a pane reads at once, and floodBacklog the most
	// while the stage prints faster than that.
	backlog      = 1 << 20
	floodBacklog = 8 << 10
	// maxPanes bounds the logs that are held in memory.
	maxPanes = 12
)

// pane follows one stage's log.
type pane struct {
	*logview.View
	follower *stage.Follower
	// shown writes to the view, with a snapshot's path as the checkout's.
	shown *pathswap.Writer
	// flooded is set while output is being skipped, and hasGaps once any was.
	flooded, hasGaps bool
	// polledAt is a frame of the app, and usedAt a reading of its paneClock.
	polledAt, usedAt int
}

// pane returns the view of a stage's log, up to date as of this frame.
func (a *app) pane(s record.Stage) *pane {
	p := a.panes[s.Log]
	if p != nil && p.hasGaps && s.Status != record.Running && p.Follow && !s.Service {
		p.follower.Close() // there is time now to read the end in full
		p = nil
	}
	if p == nil {
		a.evictPane()
		p = &pane{View: logview.NewView(a.Theme.Colour), follower: stage.Follow(s.Log), polledAt: -1}
		p.shown = pathswap.New(s.Worktree, s.Checkout).Writer(p.View)
		p.Follow = true
		p.Wrap = true
		a.panes[s.Log] = p
	}
	p.Columns, p.Typed = s.Columns, s.Input
	if p.polledAt != a.frame || s.Status != record.Running {
		p.poll(s.Status == record.Running)
	}
	p.polledAt = a.frame
	a.paneClock++
	p.usedAt = a.paneClock
	return p
}

func (p *pane) poll(running bool) {
	behind := p.follower.Behind()
	p.flooded = running && (behind > backlog || p.flooded && behind > 8*floodBacklog)
	// Someone who has scrolled up is reading, and a flood must not sweep that away.
	if p.flooded && !p.Follow {
		return
	}
	limit := int64(backlog)
	if p.flooded {
		limit = floodBacklog
		p.hasGaps = true
	}
	_ = p.follower.CopyTo(p.shown, limit) // writing to a buffer cannot fail
	if !running {
		_ = p.shown.Flush()
	}
}

func (a *app) evictPane() {
	if len(a.panes) < maxPanes {
		return
	}
	logs := slices.Collect(maps.Keys(a.panes))
	oldest := slices.MinFunc(logs, func(x, y string) int { return a.panes[x].usedAt - a.panes[y].usedAt })
	a.panes[oldest].follower.Close()
	delete(a.panes, oldest)
}

func (a *app) closePanes() {
	for _, p := range a.panes {
		p.follower.Close()
	}
}

// openLog hands a log to the program that a variable names.
func (a *app) openLog(log, variable, fallback string) tea.Cmd {
	if log == "" {
		a.flash = "Choose a stage that has started."
		return nil
	}
	program := cmp.Or(a.Env.Get(variable), fallback)
	return a.handOver(func() {
		result := a.Procs.Run(a.ctx, proc.Spec{
			Argv:     []string{"/bin/sh", "-c", program + ` "$1"`, "sh", log},
			Dir:      "/",
			Env:      a.Env.With("LESS=" + a.Env.Get("LESS") + " -R -+F"),
			Stdin:    a.Stdin,
			Terminal: a.Stdin,
			Grace:    time.Second,
		})
		if result.Status != proc.Pass {
			a.flash = fmt.Sprintf("%s did not work (exit %d). Set $%s. The log is %s",
				program, result.ExitCode, variable, log)
		}
	}, nil)
}
