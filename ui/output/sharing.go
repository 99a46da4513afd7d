package output

import (
	"slices"

	"devtask/config"
	"devtask/task/record"
)

// sharesKeysWith reports whether another node takes keys too, or may do so before n has ended.
// Without the latter, the first of several to start would be entered, and the enter that was to
// choose a pane would answer its question.
func (n node) sharesKeysWith(other node) bool {
	if other.nodeKey == n.nodeKey {
		return false
	}
	if other.isLive() && other.stage.Input {
		return true
	}
	planned := other.of.Planned
	if !other.isStillToEnd() || !slices.Contains(planned.TakeKeys, other.name) {
		return false
	}
	if other.run == n.run {
		isLater := n.kind == setupNode || planned.StagesTakeTurns || comesAfter(planned.Stages, n.name)[other.name]
		return !isLater
	}
	awaitsItsTurn := planned.RunsTakeTurns && other.of.Shown() == record.Pending
	return !awaitsItsTurn
}

func (n node) isStillToEnd() bool {
	if n.kind != stageNode || !n.of.IsLive() {
		return false
	}
	return n.stage.Status == record.Pending || n.stage.Status == record.Running
}

// comesAfter has the stages that cannot start before the one of this name has ended.
func comesAfter(stages []config.Stage, name string) map[string]bool {
	later := map[string]bool{}
	holdsBack := func(need string) bool { return need == name || later[need] }
	for _, s := range stages {
		later[s.Name] = s.Finally || slices.ContainsFunc(s.Needs, holdsBack)
	}
	return later
}
