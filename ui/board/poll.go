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
	// pollEvery is the time between two checks of the stamps of the history and the config.
	pollEvery = 250 * time.Millisecond
	// No stamp changes for an apply in another terminal, or when a broken config is fixed.
	// So those are read again after this many polls.
	historyPolls, brokenConfigPolls = 12, 4
)

// Estimate reads the history once, for the durations of earlier passes.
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
	go b.Do(b.keepReviewing)
	go b.Do(func(ctx context.Context) {
		for polls, tick := 1, time.Tick(pollEvery); ; polls++ {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			now := b.State()
			if stamp := now.Engine.HistoryStamp(); stamp != runsWere || polls%historyPolls == 0 {
				runsWere = stamp
				b.readHistory()
			}
			isDue := now.ConfigErr != nil && polls%brokenConfigPolls == 0
			if stamp := now.Engine.ConfigStamp(); stamp != configWas || isDue {
				configWas = stamp
				b.change(func(s *State) { s.configStamp = stamp })
				_, _ = b.Reopen(ctx) // the state has the error
			}
		}
	})
}

// Reopen reads the repository and the config again.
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
	// A live run that has no feed and no own call is updated from its stored record.
	stored := map[record.ID]record.Run{}
	for _, e := range past.Stored {
		run := before.Run(e.ID)
		if e.Status != record.Running && !run.IsLive() || run.Input != nil || before.isInOpenCall(e.ID) {
			continue
		}
		if loaded, err := before.Engine.Load(e.ID); err == nil {
			stored[e.ID] = loaded
		}
	}
	b.change(func(s *State) {
		s.History = past
		for id, loaded := range stored {
			// A feed or a call may have sent a newer update meanwhile.
			if s.Runs[id] == before.Runs[id] && !s.isInOpenCall(id) {
				s.updateRecord(loaded)
				if loaded.Status == record.Running {
					b.follow(id)
				}
			}
		}
		if len(s.Reviews) > reviewsKept {
			maps.DeleteFunc(s.Reviews, func(id record.ID, _ Review) bool { return !slices.Contains(b.reviewed, id) })
		}
		// A run that was over before the history was read is in that, so it is kept only for a page.
		maps.DeleteFunc(s.Runs, func(id record.ID, run *Run) bool {
			isListed := !before.Run(id).IsLive() && before.Runs[id] != nil
			return isListed && !run.IsLive() && !slices.Contains(b.kept, id) && !s.isInOpenCall(id)
		})
	})
	b.reloadFinished()
	notify(b.wakeReviewer)
}

// isInOpenCall reports whether a run is of an own call that is not over, or of an earlier round.
func (s *State) isInOpenCall(id record.ID) bool {
	own, isOwn := s.CallOf(id)
	_, isSuperseded := s.rounds[id]
	return isOwn && !own.IsOver || isSuperseded
}

// reloadFinished reads the finished runs that pages show again, since an apply or a sweep changes their records.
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
	proj := b.state.Engine.Project
	go func() {
		if feed, err := live.Attach(b.life, proj, id); err == nil {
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
