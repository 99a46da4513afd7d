package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABranchPatternNamesEveryResult(t *testing.T) {
	w := newWorld(t, holdingTask+"\nbranch: bot/{id}/{task}")
	orphan := w.orphan("t")
	w.config(holdingTask + "\nbranch: bot/{kind}/{task}-{id}")
	w.devtask(0, "sweep").says("bot/" + string(orphan.ID) + "/t")

	failed := w.script(1, "touch x; false")
	require.Equal(t, "bot/wip/exec-"+string(failed.ID), failed.Result.Branch)
	failed = w.script(1, "touch x; false", "--branch", "feat/{task}-{id}")
	require.Equal(t, "wip/exec-"+string(failed.ID), failed.Result.Branch)

	w.sh("git branch bot/feat")
	blocked := w.script(0, "touch x")
	require.Equal(t, "bot-feat-exec-"+string(blocked.ID), blocked.Result.Branch)
	taken := w.editing("exec", "--json", "sh", "-c",
		`git -C "$DEVTASK_CHECKOUT" branch bot-feat-exec-$DEVTASK_RUN_ID; echo kept > x`).record()
	require.Empty(t, taken.Result.Branch)
	require.Contains(t, w.read(taken.Result.Patch), "+kept")

	w.devtask(2, "t", "--branch", "bot/{task}").says("lacks {id}")
}

func TestPromoteFollowsTheBranchPattern(t *testing.T) {
	w, hub := gitHubWorld(t)
	failed := w.script(1, "touch good; false", "--branch", "bot/{id}")
	w.devtask(4, "promote", string(failed.ID)).says("did not pass")
	patch := w.script(0, "touch good", "--branch", "bot/{id}", "--no-auto-commit")
	w.devtask(0, "promote", string(patch.ID))
	require.Equal(t, "bot/"+string(patch.ID), hub.only(t).Head)
}
