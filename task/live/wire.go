package live

import (
	"devtask/task/record"
	"devtask/task/stage"
)

// A viewer and an owner exchange lines of JSON. The viewer's first order names a run, and
// the owner's first news has the whole record of it.

const (
	wireVersion = 1
	// socketsName, in devtask's folder, has a socket for each run that has an owner.
	socketsName = "live"
	// longestOrder bounds a line from a viewer, and so a paste.
	longestOrder = 2 << 20
)

// order is what a viewer says.
type order struct {
	Version int       `json:"version,omitempty"`
	Run     record.ID `json:"run,omitempty"`
	// IsStop marks a connection that is only there to stop the run, and so is not counted as a viewer.
	IsStop bool `json:"isStop,omitempty"`

	Cancel bool `json:"cancel,omitempty"`
	Hurry  bool `json:"hurry,omitempty"`

	Stage   string `json:"stage,omitempty"`
	Keys    []byte `json:"keys,omitempty"`
	IsPaste bool   `json:"isPaste,omitempty"`
	Columns int    `json:"columns,omitempty"`
	Rows    int    `json:"rows,omitempty"`
}

// news is what has happened to a run since the last.
type news struct {
	Refusal  string         `json:"refusal,omitempty"`
	Events   []record.Event `json:"events,omitempty"`
	Progress string         `json:"progress,omitempty"`
	// Screens are by stage, and nil for one that has ended.
	Screens map[string]*stage.Screen `json:"screens,omitempty"`
}
