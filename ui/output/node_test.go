package output

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
	"devtask/ui/board"
)

func TestStepsFoldUnlessTheyAreSlowOrFail(t *testing.T) {
	run := &board.Run{}
	run.Run = record.Run{Isolated: true, Stages: []record.Stage{{Name: "build"}}, Steps: []record.Step{
		{Name: record.StepFetch, Status: record.Pass, Duration: 1500},
		{Name: record.StepCheckout, Status: record.Pass, Duration: 20},
		{Name: record.StepSave, Status: record.Error},
		{Name: record.StepTeardown, Status: record.Running},
	}}
	var names []string
	nodes := nodesOf(run, false)
	for _, n := range nodes {
		names = append(names, cmp.Or(n.name, "fold"))
	}
	require.Equal(t, "fold fetch build save", strings.Join(names, " "))
	require.Len(t, nodes[0].steps, 2)
}
