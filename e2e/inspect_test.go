package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInspect(t *testing.T) {
	w := newWorld(t, "")
	id := string(w.script(1, "echo result > x; false").ID)
	require.Equal(t, "result\n", w.devtask(0, "inspect", "--", "cat", "x").stdout.String())
	require.Len(t, w.branches(), 1)
	w.terminal(80, 24, "inspect", id).shows("Leave it with exit").press("cat x > y; exit" + enter).finishes(0)
	run := w.run(0, "show")
	require.Equal(t, "result", w.saved(run, "y"))
	w.devtask(0, "diff", "--stat").says("x |", "y |")
	w.devtask(4, "apply", "--yes").says("--break-glass")
	w.devtask(4, "promote").says("did not pass")
	w.editing("apply", "--yes", "--break-glass", "fixed by hand").says("2 files: x, y")

	w.script(0, "touch p", "--from", "work")
	require.Empty(t, w.run(0, "inspect", "--", "touch", "q").Result.Branch, "unfinished work must go on no branch")
}

func TestAnInspectionOfAFailureIsSavedAsUnfinished(t *testing.T) {
	w := newWorld(t, "")
	for _, script := range []string{"touch x; false", "false"} {
		run := w.run(0, "inspect", string(w.script(1, script).ID), "--", "touch", "y")
		require.False(t, run.Passed(), script)
		require.Regexp(t, "^wip/", run.Result.Branch, script)
	}
}
