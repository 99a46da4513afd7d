package board

import (
	"maps"
	"slices"

	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run"
)

const (
	// notesKept bounds the messages about calls.
	notesKept = 100
	// roundsKept bounds the rounds of --watch whose runs Latest knows. No page or mark is that far
	// behind, unless an editor has had the terminal all the while.
	roundsKept = 200
)

// update changes a run or adds a note, and raises the alert that is due.
func (s *State) update(u run.Update) {
	if u.Note != "" {
		s.addNote(u.Note)
		s.Notice = Notice{s.Notice.Count + 1, u.Note}
	}
	if u.Run == "" {
		return
	}
	before := s.Run(u.Run)
	after := s.edit(u.Run, func(r *Run) { r.State = r.With(u) })
	hasEnded := before.IsLive() && !after.IsLive()
	if hasEnded {
		after.Stopping, after.Progress = false, ""
		s.outdate(u.Run)
	}
	// Whoever interrupts a run knows of it, and an --each raises one alert as a whole.
	isNews := hasEnded && after.Status != record.Interrupted && !before.Stopping && !after.Is(record.KindEach)
	if isNews || before.IsLive() && after.Waiting && !before.Waiting {
		s.Alert = Alert{s.Alert.Count + 1, after}
	}
}

// updateRecord is update for a whole record.
func (s *State) updateRecord(whole record.Run) { s.update(live.State{Run: whole}.AsUpdate()) }

// edit replaces a run with a changed copy, since earlier states share the original.
func (s *State) edit(id record.ID, change func(*Run)) *Run {
	changed := *s.Run(id)
	change(&changed)
	s.Runs[id] = &changed
	return &changed
}

func (s *State) addNote(message string) {
	s.Notes = append(s.Notes[max(0, len(s.Notes)-notesKept+1):], message)
}

// beginRound gives a call new runs, in place of those that it has had.
func (s *State) beginRound(own *Call, plans []plan.Planned) {
	own.round++
	s.rounds = maps.Clone(s.rounds)
	maps.DeleteFunc(s.rounds, func(_ record.ID, at position) bool {
		return at.call == own.ID && at.round < own.round-roundsKept
	})
	for i, id := range own.Runs {
		s.rounds[id] = position{own.ID, i, own.round}
		delete(s.Runs, id)
	}
	own.Runs, own.IsIdle = nil, false
	for _, p := range plans {
		own.Runs = append(own.Runs, p.ID)
		s.Runs[p.ID] = &Run{
			State: live.State{Run: p.Record()}, Input: own.control.Input(p.ID),
			Stopping: own.Stopping, Planned: plannedOf(p),
		}
	}
}

// endCall follows the last update of a call's runs.
func (s *State) endCall(own *Call, results []record.Run, err error) {
	own.IsOver, own.Results, own.Err = true, results, err
	for _, id := range own.Runs {
		s.edit(id, func(r *Run) { r.Input, r.Screens = nil, nil })
	}
	if len(results) > 0 && results[0].Is(record.KindEach) && !own.Stopping {
		worst := max(0, slices.IndexFunc(results, func(r record.Run) bool { return r.Status != record.Pass }))
		s.Alert = Alert{s.Alert.Count + 1, &Run{State: live.State{Run: results[worst]}}}
	}
}

func (s *State) markStopping(id record.ID) { s.edit(id, func(r *Run) { r.Stopping = r.IsLive() }) }
