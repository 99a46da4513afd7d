package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const checkTasks = "tasks: {test: grep -x good code, slow: hold}"

type shownRun struct {
	record.Run
	Checks    []record.CheckResult
	Conflicts []string
}

func (w *world) shown(id record.ID) shownRun {
	w.t.Helper()
	return decodeLines[shownRun](w.start("show", string(id), "--json").exits(0))[0]
}

// rowOf is a run's line in the list of runs.
func (w *world) rowOf(id record.ID) string {
	w.t.Helper()
	for line := range strings.Lines(w.start("runs").exits(0).stdout.String()) {
		if strings.HasPrefix(line, string(id)) {
			return line
		}
	}
	return ""
}

func TestACheckOfALiveRunHoldsWhileItsFilesAreCurrent(t *testing.T) {
	t.Parallel()
	for name, base := range map[string]string{"clean": "--from=upstream", "mirror": "--mirror"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, checkTasks)
			agent := w.start("exec", base, "--", "bash", "-ec", `
				echo 1 > own; git add own; git commit -qm own own; echo bad > code; rm -r sub; echo file > sub; hold
				echo good > code; hold; test "$(git log -1 --format=%s)" = own; git status -s | grep -x '?? code'`,
			).await("HOLDING")
			id := w.storedRuns()[0]
			onAgent := "--after=" + string(id)

			failed := w.start("--json", "test", onAgent).exits(1)
			require.NotContains(t, failed.output(), "break-glass")
			require.Nil(t, failed.record().Result)
			require.Contains(t, w.rowOf(id), "✗ test")
			require.NotContains(t, w.sh("git log --all --format=%s"), "while it ran")

			w.release()
			agent.awaitCount("HOLDING", 2)
			require.NotContains(t, w.rowOf(id), "test")
			w.start("show", string(id)).exits(0).says("test is outdated")
			passed := w.start("--json", "retry", string(failed.record().ID)).exits(0).record()
			current := []record.CheckResult{{Task: "test", Run: passed.ID, Status: record.Pass, Current: true}}
			require.Equal(t, current, w.shown(id).Checks)
			require.Empty(t, w.branches())
			w.start("exec", onAgent, "--apply", "--", "true").exits(4).says("drop --apply")
			more := w.start("--json", "exec", onAgent, "--", "cp", "sub", "copy").exits(0).record()
			require.False(t, more.Passed() || more.IsCheck())
			w.start("diff", string(more.ID), "--stat").exits(0).says("own", "code", "copy")

			w.release()
			agent.exits(0)
			require.Equal(t, current, w.shown(id).Checks)
			require.Contains(t, w.rowOf(id), "✓ test")
		})
	}
}

func TestAFollowUpKnowsThatALiveRunHasLeftItsScope(t *testing.T) {
	w := newWorld(t, "tasks: {agent: {run: 'touch outside; hold', scope: [inside]}}")
	agent := w.start("agent").await("HOLDING")
	more := w.start("--json", "exec", "--after", string(w.storedRuns()[0]), "--", "touch", "more").exits(0).record()
	require.True(t, more.BrokeGuard())
	w.release()
	agent.exits(4)
}

func TestEveryNamedRunIsChecked(t *testing.T) {
	w := newWorld(t, "fail_fast: true\njobs: 1\n"+checkTasks)
	bad := w.script(0, "echo bad > code", "--name", "first try")
	good := w.script(0, "echo good > code")
	w.devtask(1, "test", after(bad), after(good), after(good)).says("2 runs: 1 passed, 1 failed",
		fmt.Sprintf("test failed on %s (first try)", bad.ID), fmt.Sprintf("test passed on %s", good.ID))
	require.Len(t, w.branches(), 2)

	w.start("slow", after(good)).await("HOLDING").signal(syscall.SIGINT).end()
	slow := w.shown(good.ID).Checks[0]
	require.Equal(t, record.Interrupted, slow.Status)
	require.False(t, slow.Passed() || slow.Failed())

	w.devtask(4, "apply", string(slow.Run), "--yes").says("only checked run " + string(good.ID))
	w.editing("apply", "--yes")
	require.Equal(t, "good", w.sh("cat code"))
	w.devtask(0, "discard", string(bad.ID))
	require.NotContains(t, w.rowOf(bad.ID), "✗")
}

func TestAResultIsCarriedOverToANewerBase(t *testing.T) {
	w := newWorld(t, checkTasks)
	first := w.script(0, "echo 1 > one; git add one; git commit -qm own --author='A <a@b>'; echo good > code")
	newer := w.upstream("echo 2 > two")
	carried := w.run(0, "test", after(first), "--from=upstream")
	require.Equal(t, newer, string(carried.Since()))
	require.Equal(t, 2, carried.Result.Files)
	require.True(t, carried.Promotable())
	require.Equal(t, "A own", w.sh("git log -1 --format='%an %s' "+carried.Result.Branch+"^"))
	require.Equal(t, newer, w.sh("git rev-parse "+carried.Result.Branch+"~2"))
	require.Empty(t, w.shown(first.ID).Checks)
	require.Equal(t, carried.Result.Tree, w.run(0, "retry", string(carried.ID)).Result.Tree)

	w.sh("echo mine > unfinished")
	onWork := w.script(0, "cat unfinished one > both", after(first), "--from=work")
	require.Equal(t, 3, onWork.Result.Files)
	require.Empty(t, onWork.Result.Branch)

	w.upstream("echo 1 > one; echo good > code")
	require.Nil(t, w.run(0, "test", after(first), "--from=upstream").Result)
}

func TestOnlyAnInteractiveTaskGetsTheConflictsOfACarriedResult(t *testing.T) {
	w := newWorld(t, checkTasks)
	first := w.script(0, "echo theirs > a.txt; echo good > code")
	require.Empty(t, w.shown(first.ID).Conflicts)
	w.sh("echo mine > a.txt; git commit -qm mine a.txt")
	objects := w.sh("git count-objects")
	require.Equal(t, []string{"a.txt"}, w.shown(first.ID).Conflicts)
	require.Equal(t, objects, w.sh("git count-objects"))

	refused := w.run(4, "test", after(first), "--from=HEAD")
	require.Contains(t, refused.Error.Message, "in a.txt")
	w.devtask(4, "retry", string(refused.ID)).says("in a.txt")
	const resolvesWhenResumed = "grep '^>>>>>>> run' a.txt; if test -e seen; then echo both > a.txt; fi; touch seen"
	left := w.script(4, resolvesWhenResumed, after(first), "--from=HEAD", "--interactive")
	require.Contains(t, left.Error.Message, "left conflict markers in a.txt")
	resolved := w.run(0, "resume", string(left.ID))
	require.Equal(t, w.sh("git rev-parse HEAD"), w.sh("git rev-parse "+resolved.Result.Branch+"^"))
	inMirror := w.script(4, resolvesWhenResumed, after(first), "--from=work", "--interactive")
	require.True(t, w.run(0, "resume", string(inMirror.ID)).Passed())
	w.editing("apply", string(resolved.ID), "--yes")
	require.Equal(t, "both\ngood", w.sh("cat a.txt code"))
}

func TestALiveRemoteRunIsChecked(t *testing.T) {
	w := newSSHWorld(t, checkTasks)
	agent := w.start("exec", "--", "bash", "-ec", `echo good > code; echo HOLDING; read -r _ < "$SANDBOX/gate"`)
	agent.await("HOLDING")
	id := w.storedRuns()[0]
	for _, runner := range []string{"local", "far"} {
		check := w.start("--json", "test", "--on", runner, "--after", string(id)).exits(0).record()
		require.Nil(t, check.Result)
	}
	require.Contains(t, w.rowOf(id), "✓ test")
	w.release()
	agent.exits(0)
	require.Contains(t, w.rowOf(id), "✓ test")
}

func TestNoCheckStandsForALiveRunThatHasChangedASubmodule(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ base, change, where string }{
		"edited":    {"--from=upstream", "echo 2 > lib/lib.txt", "lib"},
		"nested":    {"--mirror", "touch lib/inner/new", "lib/inner"},
		"committed": {"--from=upstream", "git -C lib commit -q --allow-empty -m more", "lib"},
	} {
		t.Run(name, func(t *testing.T) {
			w := withSubmodule(t)
			w.sh("git submodule -q update --init --recursive; echo dirty > lib/inner/i.txt")
			w.sh(`echo '*.o' > ../ignored; git config --global core.excludesFile "$PWD/../ignored"`)
			agent := w.start("exec", tc.base, "--", "bash", "-ec",
				"touch code lib/built.o; git -C lib status; hold; "+tc.change+"; hold").await("HOLDING")
			id := w.storedRuns()[0]
			check := []string{"exec", "--after", string(id), "--", "test", "-e", "code"}
			w.start(check...).exits(0)
			require.True(t, w.shown(id).Checks[0].Passed())

			w.release()
			agent.awaitCount("HOLDING", 2)
			require.False(t, w.shown(id).Checks[0].Current)
			w.start(check...).exits(4).says("has changed the submodule " + tc.where + ",")
			w.release()
			agent.exits(0)
			require.False(t, w.shown(id).Checks[0].Current)
			w.start(check...).exits(0)
			require.True(t, w.shown(id).Checks[0].Passed())
		})
	}
}

func TestAPassInASubdirectoryHidesNoFailureAtTheTop(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0, "touch sub/code")
	check := []string{"exec", after(run), "--", "test", "-e", "code"}
	w.devtask(1, check...)
	below := w.run(0, append([]string{"-C", "sub"}, check...)...)
	w.devtask(0, "retry", string(below.ID))
	checks := w.shown(run.ID).Checks
	require.Len(t, checks, 2)
	require.True(t, checks[0].Failed() && checks[1].Passed())
	require.Equal(t, "exec test -e code in sub", checks[1].Task)
}
