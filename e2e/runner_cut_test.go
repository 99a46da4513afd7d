package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const cutTask = `tasks: {t: {artifacts: [a.log], run: 'echo begun-$((6*7)) | tr b B > notes.txt; echo a > a.log; ` +
	holdFar + `'}}`

func TestRunnerThatIsCutOffLosesNothing(t *testing.T) {
	w := newRunnerWorld(t, cutTask)
	lost := w.cut("t")
	require.Equal(t, record.CodeConnectionLost, lost.Error.Code)
	require.Contains(t, lost.Error.Message, "devtask sweep")
	w.start("exec", "uname").exits(0) // which cleans up after other calls

	plugIn := w.unplug()
	w.start("sweep").exits(3).says("may still be on its runner", "no route")
	plugIn()

	w.call(0, "sweep").says("saved 1 file")
	run := w.run(0, "show", string(lost.ID))
	require.Equal(t, record.Error, run.Status)
	require.Equal(t, "Begun-42", w.saved(run, "notes.txt"))
	require.Equal(t, "a\n", w.read(run.Dir+"/artifacts/a.log"))
}

func TestRunnerDeletesADiscardedRun(t *testing.T) {
	t.Parallel()
	for name, next := range map[string][]string{"now": nil, "in a sweep": {"sweep"}, "in a run": {"exec", "uname"}} {
		t.Run(name, func(t *testing.T) {
			w := newRunnerWorld(t, cutTask)
			id := string(w.cut("t").ID)
			if next == nil {
				w.call(0, "discard", id).says("Deleted run " + id + " on runner far")
			} else {
				plugIn := w.unplug()
				w.start("discard", id).exits(0).says("at the next connection", "no route")
				w.start("sweep").exits(3).says("The discarded run " + id)
				plugIn()
				w.call(0, next...)
			}
			require.Empty(t, w.branches())
			require.Empty(t, w.runnerFiles(`-type f -size -1000k -exec grep -l Begun-42 {} + || true`))
			require.NotContains(t, w.runnerFiles(`-path '*/repos/*' -name .git -prune `+
				`-exec git --git-dir {} cat-file --batch-all-objects --batch ';'`), "Begun-42")
		})
	}
}

func TestRunnerKeepsWorkForABoundedTime(t *testing.T) {
	onlyOn(t, "docker", "kubernetes")
	w := newRunnerWorld(t, "")
	w.declare("keep: 2s", "tasks: {t: 'echo > x; "+holdFar+"'}")
	w.passes("sleep 5") // a live connection has no limit
	w.start("t").await("HOLDING").signal(syscall.SIGKILL).exits(-1)
	require.Eventually(t, func() bool {
		if *engine == "docker" { // a stopped container cannot remove itself
			w.start("exec", "uname").exits(0)
		}
		return w.Sh(w.Dir, w.left) == ""
	}, patience, 100*time.Millisecond)
	w.call(3, "sweep").says("no longer keeps")
	w.call(0, "sweep")
}

func TestRunnerThatLacksAContainerMayBeAnotherContext(t *testing.T) {
	onlyOn(t, "docker")
	w := newRunnerWorld(t, cutTask)
	id := string(w.cut("t").ID)
	w.sh("docker rename $(ls .git/devtask/made) hidden-" + id)
	w.start("sweep").exits(3).says("was not found", "devtask discard "+id)
	w.sh("docker rename hidden-" + id + " $(ls .git/devtask/made)")
	w.call(0, "sweep").says("saved 1 file")
}

func TestSSHSaysThatAClearedDiskHasLostTheWork(t *testing.T) {
	w := newSSHWorld(t, cutTask)
	w.cut("t")
	w.awaitEnd()
	w.Sh(w.Dir, "rm -rf far/home/.local")
	w.call(3, "sweep").says("no longer keeps", "devtask retry")
	w.call(0, "sweep")
}
