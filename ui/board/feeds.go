package board

import (
	"devtask/task/live"
	"devtask/task/record"
)

// Attach shows a run through a feed that is open already.
func (b *Board) Attach(feed *live.Feed) {
	run := feed.Run()
	b.change(func(s *State) {
		b.followed[run.ID] = true
		s.Runs[run.ID] = &Run{Run: run, Feed: feed}
	})
	go b.relay(run.ID, feed, false)
}

// follow opens the feed of a live run, unless that has been tried. It is called with the lock
// held. The control is nil for another terminal's run.
func (b *Board) follow(id record.ID, control *live.Control) {
	if b.followed[id] {
		return
	}
	b.followed[id] = true
	engine := b.state.Engine
	go func() {
		attach := func() (*live.Feed, error) { return engine.AttachOwn(b.life, control, id) }
		if control == nil {
			attach = func() (*live.Feed, error) { return engine.Attach(b.life, id) }
		}
		if feed, err := attach(); err == nil {
			b.relay(id, feed, control != nil)
		}
		// If it is still live, the next look at the history tries again.
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.followed, id)
	}()
}

// relay passes on a feed, until that or the board ends. An own run's record comes from its call.
func (b *Board) relay(id record.ID, feed *live.Feed, isOwn bool) {
	defer feed.Close()
	for isLive := true; ; {
		b.change(func(s *State) {
			if isOwn && s.Runs[id] == nil { // a later round has its place
				return
			}
			s.edit(id, func(run *Run) {
				run.Feed = feed
				if !isOwn {
					run.Run = feed.Run()
				}
				if progress := feed.Progress(); !isOwn || progress == live.InputDropped {
					run.Progress = progress
				}
			})
		})
		if !isLive {
			return
		}
		select {
		case <-feed.Changed():
		case <-feed.Done():
			isLive = false
		case <-b.life.Done():
			return
		}
	}
}
