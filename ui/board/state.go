// Package board keeps all that the interface shows: its own calls, the live runs of other
// terminals, the history and the config. It does so on goroutines of its own, which never
// wait for the screen, and gives the screen a State.
//
// A run changes only by a run.Update, in State.update. Updates come from the console of an own call,
// from the feed of another process's run, and from the stored record of a run that has neither.
package board

import (
	"context"
	"slices"
	"time"

	"devtask/config"
	"devtask/task"
	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/record"
)

// State is the board at one moment. Nothing in it changes.
type State struct {
	// Engine has the last config that could be read, and ConfigErr says why there is no newer.
	Engine    *task.Engine
	ConfigErr error
	*History
	// Runs are those that are live, of own calls, or on a page.
	Runs  map[record.ID]*Run
	Calls []Call
	// Reviews are of the runs that are in sight, or have been.
	Reviews map[record.ID]Review
	// Notes are the latest messages about calls, for the scrollback.
	Notes  []string
	Notice Notice
	Alert  Alert

	// rounds has the runs that a later round of --watch has replaced.
	rounds map[record.ID]position
	// configStamp changes with HEAD.
	configStamp task.Stamp
}

// Run is a run's state, with what this interface knows of it besides.
type Run struct {
	live.State
	// Input is nil if the run's owner cannot be reached. Then it has no screens either.
	Input *live.Input
	// Stopping is set from the moment that this interface stops it, until it is over.
	Stopping bool
	// Planned is empty for another terminal's run.
	Planned Planned
}

// Planned is what its plan says of a run, and its record does not.
type Planned struct {
	// Stages come after those that they need. TakeKeys names the ones that can be typed to.
	Stages   []config.Stage
	TakeKeys []string
	// StagesTakeTurns is set if they go one at a time, and RunsTakeTurns if the runs of its call do.
	StagesTakeTurns, RunsTakeTurns bool
}

func plannedOf(job plan.Planned) Planned {
	planned := Planned{
		Stages:          job.Stages(),
		StagesTakeTurns: job.Limits.Jobs == 1,
		RunsTakeTurns:   job.Width() == 1,
	}
	for _, s := range planned.Stages {
		if job.TakesKeys(s) {
			planned.TakeKeys = append(planned.TakeKeys, s.Name)
		}
	}
	return planned
}

// CallID is a call's place in State.Calls.
type CallID int

// Call is something that this interface has started.
type Call struct {
	ID   CallID
	Runs []record.ID
	// Watches is set once a round of --watch is over, and IsIdle until the next.
	Watches, IsIdle  bool
	Stopping, IsOver bool
	CanLeave         bool
	Results          []record.Run
	Err              error

	control *live.Control
	cancel  context.CancelCauseFunc
	round   int
}

// Notice is the latest note for the footer. Count grows with each.
type Notice struct {
	Count int
	Text  string
}

// Alert is the latest thing to tell a user who looks elsewhere. Count grows with each.
type Alert struct {
	Count int
	Run   *Run
}

// position is a place in a call, which each round of --watch fills with a new run.
type position struct {
	call         CallID
	index, round int
}

// Run is never nil. One that the board does not have is empty.
func (s *State) Run(id record.ID) *Run {
	if run := s.Runs[id]; run != nil {
		return run
	}
	return &Run{State: live.State{Run: record.Run{ID: id}}}
}

// Latest is the run that has taken the place of one of an earlier round, or else that run.
func (s *State) Latest(id record.ID) record.ID {
	if at, found := s.rounds[id]; found {
		runs := s.Calls[at.call].Runs
		return runs[min(at.index, len(runs)-1)]
	}
	return id
}

// CallOf is the own call that has a run.
func (s *State) CallOf(id record.ID) (Call, bool) {
	i := slices.IndexFunc(s.Calls, func(c Call) bool { return slices.Contains(c.Runs, id) })
	if i < 0 {
		return Call{}, false
	}
	return s.Calls[i], true
}

// IsOwn reports whether a run is of a call that this interface has started.
func (s *State) IsOwn(id record.ID) bool {
	_, isOwn := s.CallOf(id)
	return isOwn
}

// IsWatched reports whether a run is the latest round of an own --watch that goes on.
func (s *State) IsWatched(id record.ID) bool {
	own, isOwn := s.CallOf(id)
	return isOwn && !own.IsOver && s.Run(id).Is(record.KindWatch)
}

// Open are the own calls that are not over.
func (s *State) Open() []Call {
	return slices.DeleteFunc(slices.Clone(s.Calls), func(c Call) bool { return c.IsOver })
}

// Live are the runs that have started and are not over, oldest first.
func (s *State) Live() (started []*Run) {
	for _, run := range s.Runs {
		if run.Shown() == record.Running {
			started = append(started, run)
		}
	}
	slices.SortFunc(started, func(a, b *Run) int { return a.StartedAt.Compare(b.StartedAt) })
	return started
}

// IsLive is true of a run that waits for its turn, too.
func (r *Run) IsLive() bool { return r.Status == record.Running }

// Shown is the status, but pending for a run that waits for its turn.
func (r *Run) Shown() record.Status {
	if r.IsLive() && r.StartedAt.IsZero() {
		return record.Pending
	}
	return r.Status
}

// Share is how far a live run has come, if it takes as long as its task's last pass. That says nothing
// of an interactive run, which lasts as long as its user likes, nor of a command that was typed.
func (s *State) Share(run *Run) (share float64, isKnown bool) {
	took := s.LastPass[run.Task]
	if took == 0 || run.Shown() != record.Running || run.Call.IsInteractive() || run.Call.IsCommand() {
		return 0, false
	}
	return min(0.99, time.Since(run.StartedAt).Seconds()/took.Duration().Seconds()), true
}
