package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDiscardSaysHowToGetItBack(t *testing.T) {
	w := newWorld(t, "")
	for _, flag := range []string{"--no-auto-commit=false", "--no-auto-commit"} {
		run := w.script(0, "echo precious > x", flag)
		lines := strings.Split(strings.TrimSpace(w.devtask(0, "discard", string(run.ID)).stdout.String()), "\n")
		require.NotContains(t, w.branches(), run.Result.Branch)
		require.NoFileExists(t, run.Result.Patch)
		w.sh("git gc -q --prune=now;" + lines[1])
		require.Contains(t, w.sh(fmt.Sprintf("cat %s.patch 2>/dev/null || git show %s", run.ID, run.Result.Branch)),
			"+precious")
	}
	run := w.script(0, "touch x")
	w.devtask(2, "discard", "")
	w.sh("git worktree add -q ../other " + run.Result.Branch)
	w.worktrees = 1
	w.devtask(4, "discard", string(run.ID)).says("checked out")
	w.sh("git -C ../other commit -q --allow-empty -m mine; git worktree remove ../other")
	w.devtask(4, "discard", string(run.ID)).says("someone has added")
}
