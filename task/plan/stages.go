package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"devtask/config"
)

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

// withoutDefaultTimeout removes the default timeout from the stages that the user watches: interactive ones,
// and all of a run in place or a hot one. A service keeps it, as its time to get ready.
func (s Stages) withoutDefaultTimeout(all bool) Stages {
	s = slices.Clone(s)
	for i, stage := range s {
		if stage.Timeout == nil && stage.Ready == nil && (all || stage.Interactive) {
			s[i].Timeout = new(time.Duration)
		}
	}
	return s
}

// Hash is the SHA-256 of a value's JSON.
func Hash[T any](value T) string {
	data, _ := json.Marshal(value)
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// IsText reports whether some JSON was made of UTF-8 alone, and so has lost nothing. The encoder
// writes any other byte as the escape \ufffd, and a real U+FFFD as it is.
func IsText(data []byte) bool {
	return !bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), []byte(`\ufffd`))
}

// A stage's own JSON is its definition, whose digest is stored and so must not
// change. That leaves out the timeout, which the types here add.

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
