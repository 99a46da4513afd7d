package plan

import (
	"devtask/config/settings"
	"devtask/task/record"
)

// isInteractive reports whether the run is of a task with an interactive stage.
func (p Plan) isInteractive() bool {
	return p.Repeatable() && p.HasInteractiveStage()
}

// wantedPath is where the worktree should be, so that an agent finds the conversation of the earlier run. A retry
// starts a new conversation. A check has none, and would keep the path from the agent that goes on next.
func (p Plan) wantedPath(r request) string {
	isCheck := settings.IsCheck(r.task) || r.followsLiveRun
	if !p.Repeatable() || p.Kind == record.KindRetry || isCheck && !p.isInteractive() {
		return ""
	}
	return p.Earlier.Path
}

// followUpPath passes the earlier run's path on, unless this run may have had a conversation somewhere else.
func (p Plan) followUpPath() string {
	if p.isInteractive() {
		return ""
	}
	return p.Earlier.Path
}
