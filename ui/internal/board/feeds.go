package board

import (
	"devtask/task"
	"devtask/task/record"
)

// Unreachable is said of a run that could not be told to stop.
const Unreachable = "That run cannot be reached; stop it in its own terminal."

// Attach shows a run through a feed that is open already.
func (b *Board) Attach(feed task.Feed) {
	run := feed.Run()
	b.change(func(s *State) {
		b.followed[run.ID] = true
		s.Runs[run.ID] = &Run{Run: run, Feed: feed}
	})
	go b.relay(run.ID, feed, false)
}

// follow opens the feed of a live run, unless that has been tried. It is called with the lock
// held. The control is nil for another terminal's run.
func (b *Board) follow(id record.ID, control *task.Control) {
	if b.followed[id] {
		return
	}
	b.followed[id] = true
	engine := b.state.Engine
	go func() {
		attach := func() (task.Feed, error) { return engine.AttachOwn(b.life, control, id) }
		if control == nil {
			attach = func() (task.Feed, error) { return engine.Attach(b.life, id) }
		}
		feed, err := attach()
		if err == nil {
			b.relay(id, feed, control != nil)
		}
		b.change(func(s *State) {
			// If it is still live, the next look at the history tries again.
			delete(b.followed, id)
			if err != nil && control == nil && s.Run(id).Stopping {
				s.edit(id, func(run *Run) { run.Stopping = false })
				s.Notice = Notice{s.Notice.Count + 1, Unreachable}
			}
		})
	}()
}

// relay passes on a feed, until that or the board ends. An own run's record comes from its call.
func (b *Board) relay(id record.ID, feed task.Feed, isOwn bool) {
	defer feed.Close()
	for isLive := true; ; {
		b.change(func(s *State) {
			if isOwn && s.Runs[id] == nil { // a later round has its place
				return
			}
			s.edit(id, func(run *Run) {
				wasStoppedEarly := !isOwn && run.Feed == nil && run.Stopping
				if wasStoppedEarly {
					feed.Cancel()
				}
				run.Feed = feed
				if !isOwn {
					run.Run = feed.Run()
				}
				if progress := feed.Progress(); !isOwn || progress == task.InputDropped {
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
