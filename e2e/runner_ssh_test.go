package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestSSHSendsDevtaskOnceAndThenOnlyWhatIsNew(t *testing.T) {
	w := newSSHWorld(t, `workspace: {cache: [build]}`)
	w.sh("head -c 2000000 /dev/urandom > big; git add big; git commit -qm big big; rm ../far/bin/devtask")
	first := w.passes("mkdir build; echo warm > build/state", "--from", "work")
	sent := w.runnerFiles("-name devtask -type f -printf '%i %p'")
	require.Contains(t, stepOf(first, record.StepSend).Detail, "MiB")

	w.write("b.txt", "edited\n")
	second := w.passes("grep -x warm build/state; grep -x edited b.txt", "--from", "work")
	require.Regexp(t, `^\d+ B$`, stepOf(second, record.StepSend).Detail)
	require.Equal(t, sent, w.runnerFiles("-name devtask -type f -printf '%i %p'"))
}

func TestSSHReceivesWhatACutConnectionLeft(t *testing.T) {
	w := newSSHWorld(t, `tasks: {t: {artifacts: [a.log], run: 'echo begun > notes.txt; echo a > a.log; `+holdFar+`'}}`)
	c := w.start("t").await("HOLDING")
	require.NoError(t, syscall.Kill(w.client(), syscall.SIGKILL))
	c.exits(3).says("the connection to runner far was lost", "devtask sweep")
	w.awaitEnd() // the worker has stopped the task by itself
	require.Empty(t, w.branches())

	w.start("resume").exits(4).says("still on runner far")

	w.sh("mv ../far/key ../far/key.away")
	w.start("sweep").exits(3).says("may still be on its runner")
	w.sh("mv ../far/key.away ../far/key")
	w.start("doctor").await("a runner may still have the work").end()

	w.call(0, "sweep")
	run := w.run(0, "show")
	require.Equal(t, record.Error, run.Status)
	require.Equal(t, "begun", w.saved(run, "notes.txt"))
	require.Equal(t, "a\n", w.read(run.Dir+"/artifacts/a.log"))
}

func TestSSHResumesARunOfWhichOnlyTheReceiptWasLost(t *testing.T) {
	w := newSSHWorld(t, `tasks: {t: 'echo HOLDING; read -r _ < "$SANDBOX/gate"; exit 1'}`)
	c := w.start("t").await("HOLDING")
	w.sh("cp -R .git/devtask/away ../tickets")
	w.release()
	c.exits(1)
	w.sh("cp ../tickets/* .git/devtask/away")
	w.start("diff").exits(0).says("saved no changes")
	w.start("resume", "--dry-run").exits(0)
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

func TestSSHSaysWhyARunnerWillNotDo(t *testing.T) {
	w := newSSHWorld(t, `tasks: {t: 'touch "$SANDBOX/ran"'}`)
	refuses := func(words ...string) {
		t.Helper()
		w.call(3, "t").says(words...)
		w.start("doctor", "--on", "far").await(words[0]).end()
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
	t.Parallel()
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

func TestSSHKeepsTheOutputsOfARunThatPassedUnheard(t *testing.T) {
	w := newSSHWorld(t, `
tasks:
	t:
		outputs: [build]
		run: mkdir build; ln -s lib build/Lib; echo built > build/lib; echo HOLDING; read -r _ < "$SANDBOX/gate"`)
	c := w.start("t").await("HOLDING").signal(syscall.SIGSTOP)
	w.release()
	require.Eventually(t, func() bool {
		return w.runnerFiles(`-name events.jsonl -exec grep -l run-ended {} + || true`) != ""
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
	require.NotEmpty(t, w.runnerFiles("-name sent-config"))
	age()
	w.call(0, "doctor", "--on", "far")
	require.Empty(t, w.runnerFiles("-name sent-config"))
}

func TestSSHSaysWhatAFoundTaskLacksOnTheRunner(t *testing.T) {
	needs(t, "make")
	w := newSSHWorld(t, "")
	w.write("Makefile", "check:\n\t@cat needed.log\nlint:\n\t@false\napp:\n\t@touch app.log\n")
	w.write("needed.log", "")
	w.call(1, "check").says("names needed.log", "none of your ignored files")
	require.NotContains(t, w.call(1, "lint").output(), "ignored files")
	w.call(4, "app", "--apply").says("does not bring app.log", "Kept app.log in")
	require.Len(t, w.glob("*/.git/devtask/runs/*/outputs/app.log"), 1)
	w.call(3, "exec", "no-such-tool").says("the PATH of runner far")
}

func TestOnARunnerThePathHasNoDotAndWhatIsWrittenAboveIsReceived(t *testing.T) {
	w := newSSHWorld(t, `tasks: {t: 'pwd > ../where'}`)
	run := w.start("t", "--json").exits(0).record()
	require.Contains(t, w.read(run.Dir+"/above/where"), "/far/home/devtask-trees/")
}
