package plan

import (
	"slices"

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

// Workspace is what a worktree needs beyond the tracked files.
type Workspace config.Workspace
