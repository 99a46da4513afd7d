package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const leavePane = "\x1d"

const agents = `
tasks:
	agent:
		interactive: true
		run: echo begun > notes.txt; printf 'Your name? '; read -r name; echo "$name" > name.txt; echo "thanks $name"
	slow: echo begun > notes.txt; hold`

func TestADetachedRunIsAnsweredFromAnotherTerminal(t *testing.T) {
	w := newWorld(t, agents)
	id := w.detach("agent")
	gone := w.terminal(80, 24, "attach", id).shows("Your name?", "ctrl+]").press("A")
	watcher := w.terminal(100, 30, "attach").shows("Your name? A", "waits for you")
	// The watcher's resize ends the waiting for a moment.
	for deadline := time.Now().Add(patience); !w.start("show", id, "--json").exits(0).record().Waiting; {
		require.True(t, time.Now().Before(deadline), "the record never said that it waits")
	}
	require.NoError(t, gone.master.Close())
	gone.exits(129)

	watcher.press(leavePane).shows("enter type").press("q").exits(0).says("goes on")
	w.terminal(80, 24, "attach", id).shows("Your name? A", "ctrl+]").
		press("da"+enter).exits(0).says("thanks Ada", "passed")
	w.awaitEnd()
	run := w.run(0, "show", id)
	require.Equal(t, "Ada", w.saved(run, "name.txt"))
	require.Equal(t, "Your name? Ada\nthanks Ada\n", w.devtask(0, "logs", id).stdout.String())
	require.False(t, run.Waiting)
	require.Equal(t, []string{".proof"}, strings.Fields(w.sh("ls -A .git/devtask/live")))
}

func TestAScriptAnswersThroughAttach(t *testing.T) {
	w := newWorld(t, agents)
	w.detach("agent", "--name", "greeter")
	c := w.prepare("attach", "greeter")
	c.cmd.Stdin = strings.NewReader("Grace\n")
	c.start().exits(0).says("thanks Grace")
	w.awaitEnd()
}

func TestAProgramInRawModeReadsEnterByItself(t *testing.T) {
	w := newWorld(t, `
tasks:
	agent:
		interactive: true
		run: |
			stty raw -echo; printf READY
			for n in 1 2 3 4; do dd bs=99 count=1 of=read$n 2>/dev/null; ! grep -q o. read$n || exit 1; done
			cat read1 read3 > texts`)
	id := w.detach("agent")
	w.terminal(80, 24, "attach", id).shows("READY")
	c := w.prepare("attach", id)
	c.cmd.Stdin = strings.NewReader("y\nno\n")
	c.start().exits(0)
	w.awaitEnd()
	require.Equal(t, "yno", w.saved(w.run(0, "show", id), "texts"))
}

func TestStopReturnsOnceTheRunIsSaved(t *testing.T) {
	w := newWorld(t, agents+"\n\tother: hold\njobs: 1")
	c := w.start("-d", "slow", "other", "-p").exits(0)
	ids := strings.Fields(c.stdout.String())
	frozen := w.terminal(80, 24, "attach", ids[0]).shows("HOLDING")
	frozen.signal(syscall.SIGSTOP)

	require.Equal(t, record.Interrupted, w.start("stop", ids[1], "--json").exits(0).record().Status, "it never started")
	run := w.start("stop", ids[0], "--json").exits(0).record()
	require.Equal(t, "begun", w.saved(run, "notes.txt"))
	require.Empty(t, w.glob("*/.git/worktrees/devtask-*"))
	frozen.signal(syscall.SIGCONT).exits(130)
	w.awaitEnd()
	w.devtask(0, "stop", ids[0]).says("interrupted")
}

func TestAKilledOwnerIsSwept(t *testing.T) {
	linuxOnly(t)
	w := newWorld(t, "tasks: {t: 'echo $PPID > \"$SANDBOX/owner\"; echo begun > notes.txt; hold'}")
	id := w.detach("t")
	viewer := w.start("attach", id).await("HOLDING")
	w.Sh(w.Dir, "kill -9 $(cat owner)")
	viewer.end()
	viewer.says("devtask sweep")
	run := w.devtask(0, "stop", id, "--json").record()
	require.Equal(t, "begun", w.saved(run, "notes.txt"))
}

func TestADetachedRunThatCannotStartSaysSo(t *testing.T) {
	w := newWorld(t, agents)
	w.start("-d", "slow", "--from", "nothing").exits(2).says("nothing")
	w.awaitEnd()
	w.devtask(2, "-d", "slow", "--watch").says("cannot be detached")
	w.devtask(2, "-d", "exec", "echo", "\xff").says("not UTF-8")
}

func TestTheSocketWorksUnderALongPath(t *testing.T) {
	w := newWorld(t, agents)
	deep := w.Path(strings.Repeat("long/", 40))
	require.NoError(t, os.MkdirAll(deep, 0o700))
	w.sh("git clone -q . " + filepath.Join(deep, "repo") + "; cp devtask.yaml " + filepath.Join(deep, "repo"))
	id := w.detach("-C", deep+"/repo", "slow")
	w.setenv("TMPDIR=" + w.Path("missing"))
	require.Equal(t, record.Interrupted, w.start("-C", deep+"/repo", "stop", id, "--json").exits(0).record().Status)
	w.awaitEnd()
}

func TestStopWorksWhenARunHasAllTheViewersItAllows(t *testing.T) {
	w := newWorld(t, "tasks: {t: hold}")
	id := w.detach("t")
	viewers := make([]*call, 64)
	for i := range viewers {
		viewers[i] = w.start("attach", id).await("HOLDING")
	}
	w.start("attach", id).exits(4).says("already has 64 viewers", "devtask logs "+id+" --follow")
	w.start("stop", id).exits(0).says("was interrupted")
	for _, viewer := range viewers {
		viewer.exits(130)
	}
	w.awaitEnd()
}
