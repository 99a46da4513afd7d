package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func after(run record.Run) string { return "--after=" + string(run.ID) }

func TestAFollowUpIncludesTheResultsBeforeIt(t *testing.T) {
	w := newWorld(t, `
tasks:
  check: {run: test -e one, memo: true}
  narrow: {run: touch three, scope: [two, three]}
`)
	first := w.script(0, "echo 1 > one", "--name", "the first")
	second := w.script(0, "cat one > two", "--after", "the first")
	require.Equal(t, first.ID, second.FollowUpOf)
	require.Equal(t, 2, second.Result.Files)

	halted := w.run(4, "narrow", after(second))
	require.Equal(t, record.CodeOutOfScope, halted.Error.Code)
	require.Empty(t, halted.Stages[0].Log)

	w.run(0, "check", "--from", second.Result.Branch)
	idle := w.run(0, "check", after(second))
	require.Nil(t, idle.Result)

	third := w.script(0, "echo 3 >> one", after(idle), "--no-auto-commit")
	w.sh(fmt.Sprintf("git apply --check %q", third.Result.Patch))
	require.Contains(t, w.read(third.Result.Patch), "b/two")

	for _, run := range []record.Run{first, second} {
		w.devtask(0, "discard", string(run.ID))
	}
	w.devtask(4, "check", after(first)).says("was discarded")
	w.sh(fmt.Sprintf("rm -r %q", idle.Dir))
	again := w.run(0, "retry", string(third.ID))
	require.Equal(t, third.Result.Tree, again.Result.Tree)
	w.start("apply", string(again.ID), "--yes").exits(0)
	require.Equal(t, "1\n3\n1", w.sh(`printf %s "$(cat one two)"`))
}

func TestAFollowUpOfUnfinishedWorkIsNoPass(t *testing.T) {
	w := newWorld(t, holdingTask)
	failed := w.script(1, "touch half; false")
	w.devtask(4, "t", after(failed), "--apply").says("drop --apply")
	last := w.script(0, "touch more", after(w.script(0, "true", after(failed))))
	require.Equal(t, "wip/exec-"+string(last.ID), last.Result.Branch)
	w.devtask(4, "apply", string(last.ID), "--yes").says("--break-glass")
	w.devtask(4, "promote", string(last.ID)).says("did not pass")
	require.True(t, w.script(0, "touch x", after(w.script(1, "false"))).Promotable())

	earlier := w.script(0, "touch earlier")
	orphan := w.orphan("t", after(earlier))
	w.devtask(0, "sweep")
	w.devtask(0, "diff", string(orphan.ID), "--stat").says("earlier")
	w.devtask(0, "resume", string(orphan.ID), "--dry-run").says("the result of " + string(earlier.ID))

	for _, flag := range []string{"--each=HEAD", "--watch", "-i", "--mirror"} {
		w.devtask(2, "t", after(earlier), flag).says("drop")
	}
	w.devtask(2, "t", "--after=").says("name a run")
	w.devtask(4, "t", after(w.script(0, "true", "-i"))).says("ran in place")
}

func TestAFollowUpKeepsUncommittedWorkOffBranches(t *testing.T) {
	w := newWorld(t, "")
	w.sh("echo local >> .gitignore; echo ignored > local; echo mine > unfinished")
	head := w.sh("git rev-parse HEAD")
	first := w.script(0, "cat local > one", "--mirror")
	mirrored := w.script(0, `cat local one > two; git rev-parse HEAD > head`, after(first), "--mirror")
	require.Contains(t, w.read(mirrored.Result.Patch), "+"+head)
	clean := w.script(0, "test ! -e local; cat unfinished two > three", after(mirrored), "--no-mirror")
	require.Equal(t, 4, clean.Result.Files)
	require.NotContains(t, w.read(clean.Result.Patch), "b/unfinished")
	require.Empty(t, first.Result.Branch+mirrored.Result.Branch+clean.Result.Branch)
}

func TestAFollowUpOfAJailedRunIsJailed(t *testing.T) {
	w := jailedWorld(t, "")
	jailed := w.script(0, "touch one", "--jail")
	require.True(t, w.script(0, "touch two", after(jailed)).Call.Jailed)
}

func TestAFollowUpAppliesAfterTheEarlierResult(t *testing.T) {
	w := newWorld(t, "")
	first := w.script(0, "echo 1 | tee edited dropped kept", "--name", "the first")
	second := w.script(0, "echo 2 > edited; rm dropped", after(first))
	third := w.script(0, "echo 3 > edited", after(second))
	w.start("apply", "the first", "--yes").exits(0)
	w.sh("rm kept")
	w.start("apply", string(second.ID), "--yes").exits(0)
	w.sh("test ! -e dropped")
	w.start("apply", string(third.ID), "--yes").exits(0)
	require.Equal(t, "3\n1", w.sh(`printf %s "$(cat edited kept)"`))
}

func TestAFollowUpAppliesOverALaterEditOfTheEarlierResult(t *testing.T) {
	w := newWorld(t, "")
	first := w.script(0, "seq 20 | tee one > two")
	second := w.script(0, "echo 21 | tee -a one >> two", after(first))
	w.start("apply", string(first.ID), "--yes").exits(0)
	w.sh("sed -i.bak 1s/1/mine/ one two")
	w.start("apply", string(second.ID), "--yes", "--only", "one").exits(0)
	w.start("apply", "--undo").exits(0)
	w.start("apply", string(second.ID), "--yes").exits(0)
	require.Equal(t, "mine\n21\nmine\n21", w.sh("grep -hE 'mine|21' one two"))
}
