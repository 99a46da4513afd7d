package board

import (
	"context"
	"maps"
	"slices"
	"time"

	"devtask/task/record"
)

const (
	// countEvery is the least time between two counts of a live run's lines. After a count,
	// the next waits countRest times as long as it took.
	countEvery = 2 * time.Second
	countRest  = 15
	// countsKept is how many counts there may be before those out of sight are dropped.
	countsKept = 1000
)

// Count chooses the runs whose changed lines are counted: once for a result, and now and then for a live run.
func (b *Board) Count(ids []record.ID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(ids, b.counted) {
		b.counted = ids
		notify(b.wakeCounter)
	}
}

func (b *Board) countLines(ctx context.Context) {
	countedAt := map[record.ID]time.Time{}
	var restUntil time.Time
	for tick := time.Tick(pollEvery); ctx.Err() == nil; {
		b.mu.Lock()
		ids := b.counted
		b.mu.Unlock()
		now := b.State()
		maps.DeleteFunc(countedAt, func(id record.ID, _ time.Time) bool { return !now.Run(id).IsLive() })
		id := nextToCount(now, ids, countedAt, time.Now().Before(restUntil))
		if id == "" {
			select {
			case <-ctx.Done():
			case <-tick:
			case <-b.wakeCounter:
			}
			continue
		}
		started, wasLive := time.Now(), now.Run(id).IsLive()
		var lines Lines
		lines.Added, lines.Removed, _ = now.Engine.LineCounts(ctx, id) // its page says why not
		if wasLive {
			countedAt[id] = time.Now()
			restUntil = time.Now().Add(countRest * time.Since(started))
		}
		if known, isKnown := now.Lines[id]; !isKnown || known != lines {
			b.change(func(s *State) {
				if s.Run(id).IsLive() == wasLive {
					s.Lines[id] = lines
				}
			})
		}
	}
}

// nextToCount is a result that has no count, or else the live run whose count is the oldest.
func nextToCount(s *State, ids []record.ID, countedAt map[record.ID]time.Time, isResting bool) (next record.ID) {
	oldest := time.Now().Add(-countEvery)
	for _, id := range ids {
		_, isKnown := s.Lines[id]
		switch isLive := s.Run(id).IsLive(); {
		case !isLive && !isKnown:
			return id
		case isLive && !isResting && countedAt[id].Before(oldest):
			next, oldest = id, countedAt[id]
		}
	}
	return next
}
