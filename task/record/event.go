package record

import (
	"cmp"
	"slices"
	"time"
)

// EventType says which of an event's fields is set.
type EventType string

// The types of event.
const (
	RunStarted      EventType = "run-started"
	BaseResolved    EventType = "base"
	WorktreeMade    EventType = "worktree"
	StepChanged     EventType = "step"
	SetupChanged    EventType = "setup"
	StageChanged    EventType = "stage"
	CheckpointTaken EventType = "checkpoint"
	Noticed         EventType = "notice"
	Warned          EventType = "warning"
	RunEnded        EventType = "run-ended"
	Amended         EventType = "amended"
)

// Event is one change to a run. Nothing that it points to is ever modified.
type Event struct {
	Version int `json:"version"`
	// Seq counts a run's events from 1.
	Seq  int       `json:"seq"`
	Time time.Time `json:"time"`
	Run  ID        `json:"run"`
	Type EventType `json:"type"`

	Record     *Run        `json:"record,omitempty"`
	Base       *Base       `json:"base,omitempty"`
	Origin     *Origin     `json:"origin,omitempty"`
	Step       *Step       `json:"step,omitempty"`
	Stage      *Stage      `json:"stage,omitempty"`
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Path       string      `json:"path,omitempty"`
	Message    string      `json:"message,omitempty"`
}

// After returns the run as it is after an event, and does not modify r. The engine, the history and every
// display get their state through it.
func (r Run) After(e Event) Run {
	switch {
	case e.Record != nil:
		return *e.Record
	case e.Base != nil:
		r.Base, r.Origin = e.Base, cmp.Or(e.Origin, r.Origin)
	case e.Step != nil:
		r.Steps = upsert(r.Steps, *e.Step, func(s Step) bool { return s.Name == e.Step.Name })
	case e.Stage != nil && e.Type == SetupChanged:
		r.Setup = upsert(r.Setup, *e.Stage, func(s Stage) bool { return s.Name == e.Stage.Name })
	case e.Stage != nil:
		r.Stages = upsert(r.Stages, *e.Stage, func(s Stage) bool { return s.Name == e.Stage.Name })
	case e.Checkpoint != nil:
		r.Checkpoint = e.Checkpoint
	case e.Type == WorktreeMade:
		r.Path = e.Path
	case e.Type == Noticed:
		r.Notices = append(slices.Clip(r.Notices), e.Message)
	case e.Type == Warned:
		r.Warnings = append(slices.Clip(r.Warnings), e.Message)
	}
	if e.Stage != nil {
		waits := func(s Stage) bool { return s.Waiting }
		r.Waiting = slices.ContainsFunc(r.Stages, waits) || slices.ContainsFunc(r.Setup, waits)
	}
	return r
}

func upsert[T any](list []T, item T, same func(T) bool) []T {
	list = slices.Clone(list)
	if i := slices.IndexFunc(list, same); i >= 0 {
		list[i] = item
		return list
	}
	return append(list, item)
}

// Settled closes whatever is still open in a run that is over: running becomes interrupted, and pending
// becomes skipped.
func (r Run) Settled() Run {
	settle := func(status Status) Status {
		switch status {
		case Running:
			return Interrupted
		case Pending:
			return Skipped
		default:
			return status
		}
	}
	r.Waiting = false
	r.Setup = slices.Clone(r.Setup)
	r.Stages = slices.Clone(r.Stages)
	r.Steps = slices.Clone(r.Steps)
	for _, stages := range [][]Stage{r.Setup, r.Stages} {
		for i := range stages {
			stages[i].Status, stages[i].Waiting = settle(stages[i].Status), false
		}
	}
	for i := range r.Steps {
		r.Steps[i].Status = settle(r.Steps[i].Status)
	}
	return r
}
