package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestARefusedApplyFlagExitsWithFourAndKeepsTheResult(t *testing.T) {
	w := newWorld(t, "")
	w.sh("echo mine > a.txt")
	run := w.script(4, "echo task > a.txt", "--apply")
	require.Equal(t, record.Pass, run.Status)
	require.Equal(t, record.CodeConflict, run.Error.Code)
	w.sh("git checkout -q a.txt")
	w.editing("apply", "--yes")
	require.Nil(t, w.run(0, "show").Error)
}
