package run

import (
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/stage"
)

// Console connects a call to its user. Its methods are called from many goroutines, and must
// not block for long.
type Console interface {
	Show(Update)
	// Streams is called once for each stage that starts. The output always goes to the stage's log too,
	// so a console that follows the log, as the dashboard does, returns no writers.
	Streams(run record.ID, stage string) stage.Streams
	// Borrow hands over devtask's own input, and its terminal if it has one.
	Borrow() (terminal stage.Terminal, giveBack func())
}

// Update is a change in one run, or else in the call. Its JSON is part of the protocol in package live.
type Update struct {
	Run    record.ID      `json:"run,omitempty"`
	Events []record.Event `json:"events,omitempty"`
	// Progress comes after the Events. It is not stored, and lasts until the next line or event.
	Progress *string `json:"progress,omitempty"`
	// Screens are the terminals that have changed, by stage. That of a stage which has ended is nil.
	Screens map[string]*stage.Screen `json:"screens,omitempty"`

	// Note is a message about the call.
	Note string `json:"note,omitempty"`
	// Plans are the runs that are about to start.
	Plans []plan.Planned `json:"-"`
	// Idle says that a round of --watch is over, and that the next waits for a save.
	Idle bool `json:"-"`
}

// EventUpdate is the update for one event.
func EventUpdate(e record.Event) Update { return Update{Run: e.Run, Events: []record.Event{e}} }

// ProgressUpdate is the update for a line of progress.
func ProgressUpdate(run record.ID, line string) Update { return Update{Run: run, Progress: &line} }

// NoConsole shows nothing, and has no input.
type NoConsole struct{}

// Show implements Console.
func (NoConsole) Show(Update) {}

// Streams implements Console.
func (NoConsole) Streams(record.ID, string) stage.Streams { return stage.Streams{} }

// Borrow implements Console.
func (NoConsole) Borrow() (stage.Terminal, func()) { return stage.Terminal{}, func() {} }
