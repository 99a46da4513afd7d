package plan

import (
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

// withoutDefaultTimeout lifts the limit from the stages that the user attends: the interactive
// ones, and in place all. The limit of a service is the time that it has to get ready.
func (s Stages) withoutDefaultTimeout(inPlace bool) Stages {
	s = slices.Clone(s)
	for i, stage := range s {
		if stage.Timeout == nil && stage.Ready == nil && (inPlace || stage.Interactive) {
			s[i].Timeout = new(time.Duration)
		}
	}
	return s
}

// Workspace is what a worktree needs beyond the tracked files.
type Workspace config.Workspace
