package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/proc"
	"devtask/task"
	"devtask/task/record"
	"devtask/task/stage"
)

// follow opens the feed of a live run, unless that has been tried.
func (a *app) follow(id record.ID) {
	if a.followed[id] {
		return
	}
	a.followed[id] = true
	var control *task.Control
	a.board.each(func(c *call) {
		if slices.Contains(c.ids, id) && !c.over {
			control = c.control
		}
	})
	go func() {
		attach := func() (task.Feed, error) { return a.Engine.AttachOwn(a.life, control, id) }
		if control == nil {
			attach = func() (task.Feed, error) { return a.Engine.Attach(a.life, id) }
		}
		if feed, err := attach(); err == nil { // else its record is polled
			a.board.relay(id, feed, control == nil)
		}
	}()
}

// relay rings the bell for a feed, until that or the interface ends.
func (s *board) relay(id record.ID, feed task.Feed, isForeign bool) {
	defer feed.Close()
	for live := true; ; {
		s.change(func() {
			s.feeds[id] = feed
			if isForeign {
				s.runs[id], s.progress[id] = feed.Run(), feed.Progress()
			}
		})
		if !live {
			return
		}
		select {
		case <-feed.Changed():
		case <-feed.Done():
			live = false
		case <-s.closed:
			return
		}
	}
}

func (s *board) feed(id record.ID) task.Feed {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.feeds[id]
}

// screenOf is nil unless a node is a stage that takes keys now.
func (s *runScreen) screenOf(n node) *stage.Screen {
	if n.stage == nil || !n.stage.Input || n.stage.Status != record.Running {
		return nil
	}
	if feed := s.board.feed(n.run.ID); feed != nil {
		return feed.Screen(n.stage.Name)
	}
	return nil
}

// enterIfAsked gives the keys to a stage that wants them, if no other could.
func (s *runScreen) enterIfAsked() {
	n := s.current()
	screen := s.screenOf(n)
	if screen == nil || n.key() != s.entered {
		s.entered = ""
	}
	others := slices.ContainsFunc(s.nodes, func(other node) bool {
		return other.key() != n.key() && other.stage != nil && other.stage.Input && other.live()
	})
	if screen != nil && screen.Asking && !others && s.left != n.key() && s.dialog == nil {
		s.entered = n.key()
	}
}

func (s *runScreen) enter() {
	s.entered, s.steered = s.current().key(), true
	delete(s.sizes, s.entered) // another viewer may have set it since
}

// pass sends a key to the pane that was entered, and reports whether there is one.
func (s *runScreen) pass(key tea.KeyMsg) bool {
	s.enterIfAsked()
	n := s.current()
	screen := s.screenOf(n)
	if s.entered == "" || screen == nil {
		return false
	}
	feed, isSent := s.board.feed(n.run.ID), true
	delete(s.sizes, s.entered) // whoever types has their size
	switch {
	case key.String() == leaveKey:
		s.entered, s.left = "", n.key()
	case key.Paste:
		isSent = feed.Paste(n.stage.Name, []byte(string(key.Runes)))
	default:
		isSent = feed.Type(n.stage.Name, bytesOf(key, screen))
	}
	if !isSent {
		s.flash = "That was not sent: it is too much at once."
	}
	return true
}

// fitTerminal gives a stage's terminal the size of its pane.
func (s *runScreen) fitTerminal(n node, size proc.Size) {
	if s.sizes[n.key()] != size {
		s.sizes[n.key()] = size
		s.board.feed(n.run.ID).Resize(n.stage.Name, size.Columns, size.Rows)
	}
}
