package output

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/task/live"
	"devtask/task/record"
	"devtask/ui/board"
)

// askingRun has one stage, which takes keys.
func askingRun() *board.Run {
	asking := record.Stage{Name: "asking", Status: record.Running, Log: "log", Input: true}
	run := record.Run{ID: "first", Status: record.Running, Stages: []record.Stage{asking}}
	return &board.Run{State: live.State{Run: run}}
}

func sharesKeys(asking *board.Run, others ...node) bool {
	nodes := append(nodesOf(asking, false), others...)
	return slices.ContainsFunc(nodes, nodes[0].sharesKeysWith)
}

func TestSharingKeysWithAnotherRun(t *testing.T) {
	for name, c := range map[string]struct {
		status                       record.Status
		hasKeys, willHaveKeys        bool
		isQueued, takesTurns, isOver bool
		shares                       bool
	}{
		"takes keys":               {status: record.Running, hasKeys: true, shares: true},
		"has no terminal yet":      {status: record.Running, willHaveKeys: true, shares: true},
		"is to come":               {status: record.Pending, willHaveKeys: true, shares: true},
		"its run is about to":      {status: record.Pending, willHaveKeys: true, isQueued: true, shares: true},
		"its run has got its turn": {status: record.Pending, willHaveKeys: true, takesTurns: true, shares: true},
		"its run awaits its turn":  {status: record.Pending, willHaveKeys: true, isQueued: true, takesTurns: true},
		"its run is over":          {status: record.Pending, willHaveKeys: true, isOver: true},
		"has ended":                {status: record.Pass, hasKeys: true, willHaveKeys: true},
		"never takes keys":         {status: record.Pending},
	} {
		t.Run(name, func(t *testing.T) {
			state := record.Stage{Name: "other", Status: c.status, Log: "log", Input: c.hasKeys}
			other := &board.Run{
				State: live.State{
					Run: record.Run{ID: "second", Status: record.Running, Stages: []record.Stage{state}},
				},
				Planned: board.Planned{RunsTakeTurns: c.takesTurns},
			}
			if c.willHaveKeys {
				other.Planned.TakeKeys = []string{"other"}
			}
			if !c.isQueued {
				other.StartedAt = time.Unix(1, 0)
			}
			if c.isOver {
				other.Status = record.Interrupted
			}
			require.Equal(t, c.shares, sharesKeys(askingRun(), nodesOf(other, true)...))
		})
	}
}

func TestASetupCommandSharesKeysWithNoStageOfItsRun(t *testing.T) {
	run := askingRun()
	run.Setup, run.Stages = run.Stages, []record.Stage{{Name: "other", Status: record.Pending}}
	run.Planned = board.Planned{Stages: []config.Stage{{Name: "other"}}, TakeKeys: []string{"other"}}
	require.False(t, sharesKeys(run))
}

func TestSharingKeysWithinARun(t *testing.T) {
	stages := []config.Stage{{Name: "asking"}, {Name: "beside"}, {Name: "behind", Needs: []string{"asking"}}}
	for name, c := range map[string]struct {
		other              config.Stage
		takesTurns, shares bool
	}{
		"needs nothing":         {shares: true},
		"needs another":         {other: config.Stage{Needs: []string{"beside"}}, shares: true},
		"needs it":              {other: config.Stage{Needs: []string{"beside", "asking"}}},
		"needs it at a remove":  {other: config.Stage{Needs: []string{"behind"}}},
		"comes last":            {other: config.Stage{Finally: true}},
		"they go one at a time": {takesTurns: true},
	} {
		t.Run(name, func(t *testing.T) {
			c.other.Name = "other"
			run := askingRun()
			run.Stages = append(run.Stages, record.Stage{Name: "other", Status: record.Pending})
			run.Planned = board.Planned{
				Stages: append(stages, c.other), TakeKeys: []string{"asking", "other"}, StagesTakeTurns: c.takesTurns,
			}
			require.Equal(t, c.shares, sharesKeys(run))
		})
	}
}
