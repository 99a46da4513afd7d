package output

import (
	"slices"

	"devtask/config"
	"devtask/task/record"
)

// hasRivalIn reports whether the user could mean their keys for another node than n. A stage that
// has yet to start counts too. Otherwise the first of several to start would be entered, and the
// enter that was to choose a pane would answer its question.
func (n node) hasRivalIn(other node) bool {
	switch {
	case other.nodeKey == n.nodeKey:
		return false
	case other.isLive() && other.stage.Input:
		return true
	case !other.isStarting():
		return false
	}
	outlook := other.of.Outlook
	at := slices.IndexFunc(outlook.Stages, func(s config.Stage) bool { return s.Name == other.name })
	if at < 0 || !mayTakeKeys(outlook.Stages[at]) {
		return false
	}
	if other.run == n.run {
		return outlook.IsConcurrent && isDue(outlook.Stages[at], other.of.Stages)
	}
	isQueued := outlook.TakesTurns && other.of.Shown() == record.Pending
	return !isQueued
}

// isStarting is true of a stage until it has its terminal, which tells whether it takes keys.
func (n node) isStarting() bool {
	if n.kind != stageNode || !n.of.IsLive() {
		return false
	}
	return n.stage.Status == record.Pending || n.stage.Status == record.Running && n.stage.Columns == 0
}

func mayTakeKeys(s config.Stage) bool {
	isFoundTask := s.Tool != "" && !s.Dependency
	return (s.Interactive || isFoundTask) && s.Ready == nil
}

// isDue reports whether a stage waits for no other of its run.
func isDue(s config.Stage, states []record.Stage) bool {
	holdsBack := func(state record.Stage) bool {
		return state.Status != record.Pass && slices.Contains(s.Needs, state.Name)
	}
	return !s.Finally && !slices.ContainsFunc(states, holdsBack)
}
