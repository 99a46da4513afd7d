package e2e

import (
	"testing"

	"devtask/preserve/apply"

	"github.com/stretchr/testify/require"
)

func TestUndo(t *testing.T) {
	w := worldWithResult(t)
	first := w.run(0, "show").ID
	w.devtask(4, "apply", "--undo").says("nothing to undo")
	w.editing("apply", "--yes")
	w.script(0, "touch second")
	w.editing("apply", "--yes")
	w.sh("git worktree add -q --detach ../other")
	w.worktrees = 1
	w.devtask(4, "-C", "../other", "apply", "--undo").says("nothing to undo", "For the apply in another")
	w.editing("apply", "--undo").says("1 file: second")

	w.sh("seq 9 | sed s/^9$/mine/ > z.txt")
	w.devtask(4, "apply", "--undo").says("is undone already", "devtask apply --undo "+string(first))
	w.devtask(4, "apply", "--undo", string(first)).says("nothing was undone", "conflict with it in: z.txt")
	require.True(t, w.run(0, "show", string(first)).Result.Applied)
	w.sh("{ echo mine; cat a.txt; } > z.txt")
	done := decodeLines[apply.UndoReport](w.editing("apply", "--undo", string(first), "--json"))
	want := apply.UndoReport{Version: 1, Run: first, Checkout: w.checkout, Files: []string{"a.txt", "z.txt"}}
	require.Equal(t, []apply.UndoReport{want}, done)
	require.Equal(t, "mine\n"+w.sh("seq 9")+"\n", w.read("z.txt"))
	require.False(t, w.run(0, "show", string(first)).Result.Applied)
	w.devtask(4, "apply", "--undo", string(first)).says("is not applied")
	w.devtask(2, "apply", "--undo", "")
}

func TestUndoOfAnApplyThatLeftOnlyAPatch(t *testing.T) {
	w := worldWithResult(t)
	before, run := w.Fingerprint(w.checkout), w.run(0, "show")
	w.editing("apply", "--yes")
	w.sh("git diff " + string(run.Result.Commit+" "+run.Base.Commit) + " > '" + run.Dir + "/undo-mjk3x0aa.patch'")
	w.Sh(run.Dir, "rm -r apply-*")
	w.editing("apply", "--undo").says("2 files")
	require.Equal(t, before, w.Fingerprint(w.checkout))
	w.devtask(4, "apply", "--undo").says("nothing to undo")
}

func TestUndoOnTheResultScreen(t *testing.T) {
	w := newWorld(t, "tasks: {format: echo tidy >> a.txt}")
	s := w.terminal(80, 24).shows("format").press(enter).shows("result of format")
	s.press("a").shows("[y/N]").press("y").shows("undo it").press(enter).shows("✓ applied")
	s.press("u").shows("out of your checkout").press("y").shows("Undid").untouched()
}

func TestAnUndoThatChangesNothingCanBeRepeated(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "echo task >> a.txt")
	w.editing("apply", "--yes")
	w.sh("git stash -q")
	w.devtask(0, "apply", "--undo").says("nothing was changed")
	w.sh("git stash pop -q")
	w.editing("apply", "--undo").says("1 file: a.txt")
}
