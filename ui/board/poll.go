package board

import (
	"context"
	"maps"
	"slices"
	"time"

	"devtask/task"
	"devtask/task/live"
	"devtask/task/record"
	"devtask/task/run"
)

const (
	// glanceEvery is the time between two looks at the stamps of the history and the config.
	glanceEvery = 250 * time.Millisecond
	// No stamp tells of an apply in another terminal, or of a broken config that is mended.
	// Those are read again after so many glances.
	historyGlances, brokenGlances = 12, 4
)

// Estimate reads the history once, for what it tells of how long tasks take.
func (b *Board) Estimate() {
	go b.Do(func(context.Context) {
		now := b.State()
		runs, _ := now.Engine.Runs()
		past := historyOf(runs, now.History)
		b.change(func(s *State) { s.History = past })
	})
}

// Poll keeps the history, the other terminals' runs and the config up to date.
func (b *Board) Poll() {
	engine := b.State().Engine
	runsWere, configWas := engine.HistoryStamp(), engine.ConfigStamp()
	b.readHistory()
	go b.Do(b.countLines)
	go b.Do(func(ctx context.Context) {
		for glances, tick := 1, time.Tick(glanceEvery); ; glances++ {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			now := b.State()
			if stamp := now.Engine.HistoryStamp(); stamp != runsWere || glances%historyGlances == 0 {
				runsWere = stamp
				b.readHistory()
			}
			isDue := now.ConfigErr != nil && glances%brokenGlances == 0
			if stamp := now.Engine.ConfigStamp(); stamp != configWas || isDue {
				configWas = stamp
				_, _ = b.Reopen(ctx) // the state has the error
			}
		}
	})
}

// Reopen looks at the repository and the config anew.
func (b *Board) Reopen(ctx context.Context) (*task.Engine, error) {
	engine, err := b.State().Engine.Reopen(ctx)
	if ctx.Err() == nil {
		b.change(func(s *State) {
			s.ConfigErr = err
			if err == nil {
				s.Engine = engine
			}
		})
	}
	return engine, err
}

func (b *Board) readHistory() {
	before := b.State()
	runs, _ := before.Engine.Runs()
	past := historyOf(runs, before.History)
	// Of a live run that neither a feed nor a call tells of, only the stored record does.
	unfed := map[record.ID]record.Run{}
	for _, e := range past.Stored {
		run := before.Run(e.ID)
		if e.Status != record.Running && !run.IsLive() || run.Input != nil || before.isOwnLive(e.ID) {
			continue
		}
		if loaded, err := before.Engine.Load(e.ID); err == nil {
			unfed[e.ID] = loaded
		}
	}
	b.change(func(s *State) {
		s.History = past
		for id, loaded := range unfed {
			// A feed or a call may have come since, and knows better.
			if s.Runs[id] == before.Runs[id] && !s.isOwnLive(id) {
				s.updateRecord(loaded)
				if loaded.Status == record.Running {
					b.follow(id)
				}
			}
		}
		if len(s.Lines) > countsKept {
			maps.DeleteFunc(s.Lines, func(id record.ID, _ Lines) bool { return !slices.Contains(b.counted, id) })
		}
		// The history stands for a run that was over before it was read, unless a page shows that run.
		maps.DeleteFunc(s.Runs, func(id record.ID, run *Run) bool {
			isListed := !before.Run(id).IsLive() && before.Runs[id] != nil
			return isListed && !run.IsLive() && !slices.Contains(b.kept, id) && !s.isOwnLive(id)
		})
	})
	b.reloadFinished()
}

// isOwnLive reports whether a run is of an own call that is not over.
func (s *State) isOwnLive(id record.ID) bool {
	own, isOwn := s.CallOf(id)
	_, isSuperseded := s.rounds[id]
	return isOwn && !own.IsOver || isSuperseded
}

// reloadFinished brings in what has become of the results that are at hand, such as an apply.
func (b *Board) reloadFinished() {
	b.mu.Lock()
	kept := b.kept
	b.mu.Unlock()
	before := b.State()
	for _, id := range kept {
		was := before.Run(id)
		if was.IsLive() || was.Worktree != "" ||
			was.Result == nil && was.Outputs == nil && was.Status != record.Orphaned {
			continue
		}
		now, err := before.Engine.Load(id)
		if err != nil || now.Status != was.Status && was.Status != record.Orphaned { // its last record was not stored
			continue
		}
		b.change(func(s *State) {
			if s.Runs[id] == was {
				s.updateRecord(now)
			}
		})
	}
}

// Refresh reads the history now.
func (b *Board) Refresh() { go b.Do(func(context.Context) { b.readHistory() }) }

// Attach shows another process's run through a feed that is open already.
func (b *Board) Attach(feed *live.Feed) {
	first := feed.State()
	b.change(func(s *State) {
		b.followed[first.ID] = true
		s.update(first.AsUpdate())
		s.edit(first.ID, func(r *Run) { r.Input = feed.Input })
	})
	go func() {
		defer feed.Close()
		feed.Forward(b.life, func(u run.Update) { b.change(func(s *State) { s.update(u) }) })
		b.unfollow(first.ID)
	}()
}

// follow attaches to a live run, unless that is under way. It is called with the lock held.
func (b *Board) follow(id record.ID) {
	if b.followed[id] {
		return
	}
	b.followed[id] = true
	engine := b.state.Engine
	go func() {
		if feed, err := engine.Attach(b.life, id); err == nil {
			b.Attach(feed)
		} else {
			b.unfollow(id)
		}
	}()
}

// unfollow lets the next read of the history try again, if the run is still live.
func (b *Board) unfollow(id record.ID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.followed, id)
}
