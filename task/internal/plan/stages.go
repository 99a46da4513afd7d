package plan

import (
	"encoding/json"
	"slices"
	"time"

	"devtask/config"
)

// A stage's own JSON is its definition, whose digest is stored and so must not
// change. That leaves out the timeout, which the types here add.

// Stages is a graph of stages.
type Stages []config.Stage

// interactive is the graph with the key interactive on the stages that would inherit it from their task.
func (s Stages) interactive() Stages {
	s = slices.Clone(s)
	for i, stage := range s {
		s[i].Interactive = stage.Interactive || stage.Ready == nil && !stage.Dependency
	}
	return s
}

// Workspace is what a worktree needs beyond the tracked files.
type Workspace config.Workspace

type timedStage struct {
	config.Stage
	Limit *time.Duration `json:"timeoutNs,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (s Stages) MarshalJSON() ([]byte, error) {
	timed := make([]timedStage, len(s))
	for i, stage := range s {
		timed[i] = timedStage{Stage: stage, Limit: stage.Timeout}
	}
	return json.Marshal(timed)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Stages) UnmarshalJSON(data []byte) error {
	var timed []timedStage
	err := json.Unmarshal(data, &timed)
	*s = nil
	for _, one := range timed {
		one.Timeout = one.Limit
		*s = append(*s, one.Stage)
	}
	return err
}

type timedWorkspace struct {
	config.Workspace
	// Limits are the timeouts of the setup commands.
	Limits []*time.Duration `json:"timeoutsNs,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (w Workspace) MarshalJSON() ([]byte, error) {
	timed := timedWorkspace{Workspace: config.Workspace(w)}
	for _, setup := range w.Setup {
		timed.Limits = append(timed.Limits, setup.Stage.Timeout)
	}
	return json.Marshal(timed)
}

// UnmarshalJSON implements json.Unmarshaler.
func (w *Workspace) UnmarshalJSON(data []byte) error {
	var timed timedWorkspace
	err := json.Unmarshal(data, &timed)
	for i := range min(len(timed.Setup), len(timed.Limits)) {
		timed.Setup[i].Stage.Timeout = timed.Limits[i]
	}
	*w = Workspace(timed.Workspace)
	return err
}

// Command is a stage that devtask adds by itself, with the config's variables. One
// for a tool of devtask's choosing runs in the usual shell.
func (p Provided) Command(s config.Stage) config.Stage {
	s.Env = p.Env
	if s.Tool == "" {
		s.Shell = p.Shell
	}
	return s
}
