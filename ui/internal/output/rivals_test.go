package output

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/task/record"
	"devtask/ui/internal/board"
)

// askingRun has passed the stage "built", and its stage "asking" takes keys.
func askingRun() *board.Run {
	return &board.Run{Run: record.Run{ID: "first", Status: record.Running, Stages: []record.Stage{
		{Name: "built", Status: record.Pass, Log: "log", Columns: 80},
		{Name: "asking", Status: record.Running, Log: "log", Columns: 80, Input: true},
	}}}
}

func hasRival(asking *board.Run, others ...node) bool {
	nodes := append(nodesOf(asking, false), others...)
	return slices.ContainsFunc(nodes, nodes[1].hasRivalIn)
}

func TestRivalsInAnotherRun(t *testing.T) {
	interactive := config.Stage{Interactive: true}
	pending := record.Stage{Status: record.Pending}
	started := record.Stage{Status: record.Running, Log: "log"}
	withKeys := record.Stage{Status: record.Running, Log: "log", Columns: 80, Input: true}
	withoutKeys := record.Stage{Status: record.Running, Log: "log", Columns: 80}
	for name, c := range map[string]struct {
		planned                      config.Stage
		state                        record.Stage
		isQueued, takesTurns, isOver bool
		isRival                      bool
	}{
		"takes keys":               {state: withKeys, isRival: true},
		"is to come":               {planned: interactive, state: pending, isRival: true},
		"has no terminal yet":      {planned: interactive, state: started, isRival: true},
		"a found task to come":     {planned: config.Stage{Tool: "make"}, state: pending, isRival: true},
		"its run is about to":      {planned: interactive, state: pending, isQueued: true, isRival: true},
		"its run has got its turn": {planned: interactive, state: pending, takesTurns: true, isRival: true},
		"its run awaits its turn":  {planned: interactive, state: pending, isQueued: true, takesTurns: true},
		"its run is over":          {planned: interactive, state: pending, isOver: true},
		"a found task got no keys": {planned: config.Stage{Tool: "make"}, state: withoutKeys},
		"a found dependency":       {planned: config.Stage{Tool: "make", Dependency: true}, state: pending},
		"a service":                {planned: config.Stage{Tool: "make", Ready: &config.Ready{}}, state: pending},
		"a plain stage":            {state: pending},
	} {
		t.Run(name, func(t *testing.T) {
			other := &board.Run{
				Run:     record.Run{ID: "second", Status: record.Running, Stages: []record.Stage{c.state}},
				Outlook: board.Outlook{Stages: []config.Stage{c.planned}, TakesTurns: c.takesTurns},
			}
			if !c.isQueued {
				other.StartedAt = time.Unix(1, 0)
			}
			if c.isOver {
				other.Status = record.Interrupted
			}
			require.Equal(t, c.isRival, hasRival(askingRun(), nodesOf(other, true)...))
		})
	}
}

func TestRivalsInTheSameRun(t *testing.T) {
	for name, c := range map[string]struct {
		planned               config.Stage
		isConcurrent, isRival bool
	}{
		"starts beside it": {planned: config.Stage{Needs: []string{"built"}}, isConcurrent: true, isRival: true},
		"needs it":         {planned: config.Stage{Needs: []string{"built", "asking"}}, isConcurrent: true},
		"comes last":       {planned: config.Stage{Finally: true}, isConcurrent: true},
		"one at a time":    {planned: config.Stage{Needs: []string{"built"}}},
	} {
		t.Run(name, func(t *testing.T) {
			c.planned.Name, c.planned.Interactive = "next", true
			run := askingRun()
			run.Stages = append(run.Stages, record.Stage{Name: "next", Status: record.Pending})
			run.Outlook = board.Outlook{Stages: []config.Stage{c.planned}, IsConcurrent: c.isConcurrent}
			require.Equal(t, c.isRival, hasRival(run))
		})
	}
}
