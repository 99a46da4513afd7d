package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// These tests reach into the far machine or the connection, so they are for ssh alone.

func newSSHWorld(t *testing.T, tasks string) *farWorld {
	t.Helper()
	t.Parallel()
	return makeFarWorld(t, "ssh", tasks)
}

// client returns the id of this world's one ssh.
func (w *farWorld) client() int {
	w.t.Helper()
	for _, pid := range w.processes() {
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); string(name) == "ssh\n" {
			return pid
		}
	}
	require.FailNow(w.t, "no ssh runs")
	return 0
}

func TestSSHSendsDevtaskOnceAndThenOnlyWhatIsNew(t *testing.T) {
	w := newSSHWorld(t, `workspace: {cache: [build]}`)
	w.sh("head -c 2000000 /dev/urandom > big; git add big; git commit -qm big big; rm ../far/bin/devtask")
	first := w.passes("mkdir build; echo warm > build/state", "--from", "work")
	sent := w.farFiles("-name devtask -type f -printf '%i %p'")
	require.Contains(t, stepOf(first, record.StepSend).Detail, "MiB")

	w.write("b.txt", "edited\n")
	second := w.passes("grep -x warm build/state; grep -x edited b.txt", "--from", "work")
	require.Regexp(t, `^\d+ B$`, stepOf(second, record.StepSend).Detail)
	require.Equal(t, sent, w.farFiles("-name devtask -type f -printf '%i %p'"))
}

func TestSSHBringsHomeWhatACutConnectionLeft(t *testing.T) {
	w := newSSHWorld(t, `tasks: {t: {artifacts: [a.log], run: 'echo begun > notes.txt; echo a > a.log; `+holdFar+`'}}`)
	c := w.start("t").await("HOLDING")
	require.NoError(t, syscall.Kill(w.client(), syscall.SIGKILL))
	c.exits(3).says("the connection to runner far was lost", "devtask sweep")
	w.awaitEnd() // the far end has stopped the task by itself
	require.Empty(t, w.branches())

	w.start("resume").exits(4).says("still on runner far")

	w.sh("mv ../far/key ../far/key.away")
	w.start("sweep").exits(0).says("may still be on its runner")
	w.sh("mv ../far/key.away ../far/key")
	w.start("doctor").await("a runner may still have the work").end()

	w.call(0, "sweep")
	run := w.run(0, "show")
	require.Equal(t, record.Error, run.Status)
	require.Equal(t, "begun", w.saved(run, "notes.txt"))
	require.Equal(t, "a\n", w.read(run.Dir+"/artifacts/a.log"))
}

func TestSSHGivesUpOnASilentConnectionAtBothEnds(t *testing.T) {
	w := newSSHWorld(t, "")
	w.declare("timeout: 3s", "tasks: {t: 'echo begun > notes.txt; "+holdFar+"'}")
	c := w.start("t").await("HOLDING")
	require.NoError(t, syscall.Kill(w.client(), syscall.SIGSTOP))
	c.exits(3).says("was lost")
	w.call(0, "sweep")
	require.Equal(t, "begun", w.saved(w.run(0, "show"), "notes.txt"))
}

func TestSSHStopsTheTaskOfAFrozenNearEnd(t *testing.T) {
	w := newSSHWorld(t, "")
	w.declare("timeout: 3s", `tasks: {t: 'trap "echo > $SANDBOX/stopped" EXIT; `+holdFar+`'}`)
	require.NoError(t, syscall.Mkfifo(w.Path("stopped"), 0o600))
	c := w.start("t").await("HOLDING").signal(syscall.SIGSTOP)
	w.read(w.Path("stopped"))
	c.signal(syscall.SIGCONT).exits(3)
	w.call(0, "sweep")
}

// TestCrashMatrixAcrossSSH kills each end at its points. After a sweep the work is here once.
func TestCrashMatrixAcrossSSH(t *testing.T) {
	t.Parallel()
	const task = `tasks: {t: 'echo one > one.txt; touch "$SANDBOX/wrote"'}`
	for _, end := range []string{"near", "far"} {
		crashAt := func(t *testing.T, point int) (points []string) {
			t.Helper()
			w := makeFarWorld(t, "ssh", task)
			asks := []string{"CRASH_AT=" + strconv.Itoa(point), "CRASH_LOG=" + w.Path("points")}
			c := w.prepare("t")
			w.sh("rm ../far/bin/devtask")
			if end == "near" {
				c.cmd.Path, c.cmd.Env, asks = crashable, w.Env.With(asks...), nil
			}
			install := func(asks []string) {
				w.Write(w.Path("far/bin/devtask"),
					fmt.Sprintf("#!/bin/sh\nexec env %s %s \"$@\"\n", strings.Join(asks, " "), crashable))
			}
			install(asks)
			require.Contains(t, []int{-1, 0, 3}, c.start().end(), c.output())
			install(nil)
			w.start("sweep").exits(0)
			w.start("exec", "true").exits(0)
			w.requireNothingLeft()
			if _, err := os.Stat(w.Path("wrote")); err == nil {
				require.Len(t, w.branches(), 1, c.output())
				require.Equal(t, "one", w.sh("git show "+w.branches()[0]+":one.txt"))
			}
			return strings.Split(strings.TrimSpace(w.read(w.Path("points"))), "\n")
		}
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			points := crashAt(t, 0)
			require.Greater(t, len(points), 30)
			for i, point := range points {
				isHandOver := strings.Contains(point, "receipt") || strings.Contains(point, "delivery")
				if isHandOver || isTried(i+8, 16) {
					t.Run(fmt.Sprintf("%d %s", i+1, strings.Split(point, "-")[0]), func(t *testing.T) {
						t.Parallel()
						crashAt(t, i+1)
					})
				}
			}
		})
	}
}

func TestSSHSaysWhyARunnerWillNotDo(t *testing.T) {
	w := newSSHWorld(t, `tasks: {t: 'touch "$SANDBOX/ran"'}`)
	refuses := func(words ...string) {
		t.Helper()
		w.call(3, "t").says(words...)
		w.start("doctor").await(words[0]).end()
		require.NoFileExists(t, w.Path("ran"))
	}
	w.sh("rm ../far/bin/devtask")
	w.Write(w.Path("far/bin/uname"), "#!/bin/sh\necho Plan9 mips\n")
	refuses("has no devtask", "Plan9 mips", "Install this version")
	w.Write(w.Path("far/bin/devtask"), "#!/bin/sh\necho 99\n")
	refuses("its protocol is 99")
	w.sh("rm ../far/key")
	refuses("cannot be reached", "Permission denied", "box true")
	w.sh("for n in 1 2; do git commit -q --allow-empty --only -m $n; done")
	require.NotContains(t, w.call(3, "t", "--each", "HEAD~2..HEAD").output(), "commit that fails")
	w.devtask(2, "t", "--on", "fra").says(`there is no runner "fra"`, "far")
	w.devtask(2, "t", "--no-worktree-isolation").says("--on local")
}

func TestSSHRefusesWhatItCannotSend(t *testing.T) {
	for name, prepare := range map[string]string{
		"submodule": `git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),vendored"
			git config -f .gitmodules submodule.vendored.path vendored; git add .gitmodules`,
		"Git LFS": `echo '*.bin filter=lfs' > sub/.gitattributes; git add sub/.gitattributes`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newSSHWorld(t, "")
			w.sh(prepare + "; git commit -qm special")
			w.call(4, "exec", "--from", "HEAD", "true").says(name, "--on local")
			require.NoFileExists(t, w.Path("far/known"), "it has connected")
		})
	}
}

func TestACommandIsARunnerAndMayPrintFirst(t *testing.T) {
	w := newWorld(t, `runners: {own: {command: [launch, --]}}`)
	w.Write(w.Path("bin/launch"), "#!/bin/sh\necho Welcome; shift; LAUNCHED=yes exec \"$@\"\n")
	require.Equal(t, "yes", w.saved(w.script(0, `echo "$LAUNCHED" > x`, "--on", "own"), "x"))
	require.Empty(t, w.script(0, `test -z "$LAUNCHED"`).Runner)
}

func TestATaskNamedWorkerStillWins(t *testing.T) {
	require.Equal(t, "mine", newWorld(t, "tasks: {worker: echo mine}").devtask(0, "worker").printed())
}

func TestSSHKeepsTheOutputsOfARunThatPassedUnheard(t *testing.T) {
	w := newSSHWorld(t, `
tasks:
	t:
		outputs: [build]
		run: mkdir build; ln -s lib build/Lib; echo built > build/lib; echo HOLDING; read -r _ < "$SANDBOX/gate"`)
	c := w.start("t").await("HOLDING").signal(syscall.SIGSTOP)
	w.release()
	require.Eventually(t, func() bool {
		return w.farFiles(`-name events.jsonl -exec grep -l run-ended {} + || true`) != ""
	}, patience, 10*time.Millisecond)
	c.signal(syscall.SIGKILL).end()
	w.call(0, "sweep")
	run := w.run(0, "show")
	require.Equal(t, record.Orphaned, run.Status)
	require.Equal(t, "built\n", w.read(run.Dir+"/outputs/build/Lib"))
	require.Contains(t, messages(run), run.Dir+"/outputs")
}

func TestSSHKeepsAResultThatGitWillNotTake(t *testing.T) {
	w := newSSHWorld(t, `tasks: {t: 'echo kept > p.txt; git config -f .gitmodules submodule.a.url -- -x'}`)
	run := w.start("t", "--json").exits(5).record()
	_, command, _ := strings.Cut(run.Error.Message, "To take it unchecked: ")
	require.Equal(t, "kept", w.sh(command+" && git show wip/"+string(run.ID)+":p.txt"))
}

func TestSSHSavesTheCommitWhenAnArtifactCannotBeStored(t *testing.T) {
	w := newSSHWorld(t, `
tasks: {t: {artifacts: [a.log], run: 'echo > a.log; echo kept > p.txt; echo HOLDING; read -r _ < "$SANDBOX/gate"'}}`)
	c := w.start("t").await("HOLDING")
	blocked := w.start("show", "--json").exits(0).record().Dir + "/artifacts/a.log"
	w.Write(blocked+"/in the way", "")
	w.release()
	c.exits(3).says("have not all arrived")
	require.Equal(t, "kept", w.saved(w.start("show", "--json").exits(0).record(), "p.txt"))
	require.NoError(t, os.RemoveAll(blocked))
	w.call(0, "sweep")
	require.Equal(t, "\n", w.read(blocked))
	require.Len(t, w.branches(), 1)
}

func TestSSHRemovesOnlyTheRepositoriesThatLieIdle(t *testing.T) {
	w := newSSHWorld(t, "tasks: {t: devtask exec true}")
	age := func() { w.Sh(w.Dir, "touch -d '40 days ago' far/home/.local/state/devtask-worker/repos/*") }
	w.call(0, "exec", "true")
	age()
	w.start("t").exits(0)
	require.NotEmpty(t, w.farFiles("-name sent-config"))
	age()
	w.call(0, "doctor")
	require.Empty(t, w.farFiles("-name sent-config"))
}

func TestAStageCannotAskForARunner(t *testing.T) {
	w := newWorld(t, "runners: {own: {command: [env]}}\ntasks: {t: devtask exec --on own true}")
	w.devtask(1, "t").says("cannot take --on")
}

func TestInputThatCannotBeReadStopsAFarStage(t *testing.T) {
	w := newWorld(t, "runners: {own: {command: [env]}}\ntasks: {t: {interactive: true, run: cat}}")
	c := w.prepare("t", "--on", "own")
	folder, err := os.Open(w.Dir)
	require.NoError(t, err)
	defer folder.Close()
	c.cmd.Stdin = folder
	c.start().exits(3).says("input could not be read")
}

func TestSSHSaysWhatAFoundTaskLacksOverThere(t *testing.T) {
	needs(t, "make")
	w := newSSHWorld(t, "")
	w.write("Makefile", "check:\n\t@test -e ignored.log\napp:\n\t@touch app.log\n")
	w.call(1, "check").says("none of your ignored files")
	w.call(0, "app", "--apply").says("does not bring home app.log")
	w.call(3, "exec", "no-such-tool").says("the PATH of runner far")
}
