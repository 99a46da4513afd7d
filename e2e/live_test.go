package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/jail"
	"devtask/task/record"
)

const leavePane = "\x1d"

const agents = `
tasks:
	agent:
		interactive: true
		run: echo begun > notes.txt; printf 'Your name? '; read -r name; echo "$name" > name.txt; echo "thanks $name"
	slow: echo begun > notes.txt; hold`

// detach starts a run that outlives its call.
func (w *world) detach(args ...string) string {
	w.t.Helper()
	c := w.start(append([]string{"--detach"}, args...)...).exits(0)
	id, _, _ := strings.Cut(c.stdout.String(), "\n")
	return id
}

// awaitEnd waits until no process of the world is left, and requires that nothing else is.
func (w *world) awaitEnd() {
	w.t.Helper()
	require.Eventually(w.t, func() bool { return len(w.processes()) == 0 }, patience, 5*time.Millisecond)
	w.requireTidy()
}

func TestADetachedRunIsAnsweredFromAnotherTerminal(t *testing.T) {
	w := newWorld(t, agents)
	id := w.detach("agent")
	gone := w.terminal(80, 24, "attach", id).shows("Your name?", "ctrl+]").press("A")
	watcher := w.terminal(100, 30, "attach").shows("Your name? A", "waits for you")
	require.True(t, w.start("show", id, "--json").exits(0).record().Waiting)
	require.NoError(t, gone.master.Close())
	gone.exits(129)

	watcher.press(leavePane).shows("enter type").press("q").exits(0).says("goes on")
	w.terminal(80, 24, "attach", id).shows("Your name? A").press("da"+enter).exits(0).says("thanks Ada", "passed")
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

func TestStopReturnsOnceTheRunIsSaved(t *testing.T) {
	w := newWorld(t, agents+"\n\tother: hold\njobs: 1")
	c := w.start("-d", "slow", "other").exits(0)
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
	require.Equal(t, record.Interrupted, w.start("-C", deep+"/repo", "stop", id, "--json").exits(0).record().Status)
	w.awaitEnd()
}

func TestAJailedTaskCannotActThroughTheSocket(t *testing.T) {
	if err := jail.Available(); err != nil {
		t.Skip(err)
	}
	w := newWorld(t, agents)
	id := w.detach("slow")
	script := `unset DEVTASK_CALLER; env -i PATH="$PATH" HOME="$HOME" devtask -C "$DEVTASK_CHECKOUT" stop ` + id
	w.start("exec", "--jail", "--", "sh", "-c", script).exits(1).says("may not act")
	require.Equal(t, record.Running, w.start("show", id, "--json").exits(0).record().Status)
	w.start("stop", id).exits(0)
	w.awaitEnd()
}

func TestATaskNamedLikeANewCommandStillWins(t *testing.T) {
	w := newWorld(t, `tasks: {stop: 'echo "mine $*"', attach: echo mine}`)
	require.Equal(t, "mine x", w.devtask(0, "stop", "--from", "work", "--", "x").printed())
	require.Equal(t, "mine", w.devtask(0, "attach").printed())
	w.devtask(0, "runs", "attach").says("passed")
	w.start("-d", "stop").exits(0).says("devtask runs attach", "devtask runs stop")
	w.awaitEnd()
	w.devtask(2, "runs", "stop", "nothing").says("there is no run")
}

func TestSeveralPanesTakeKeysPastesAndResizes(t *testing.T) {
	w := newWorld(t, `
tasks:
	a: &program
		interactive: true
		run: |
			stty -echo -icanon; printf '\033]0;stolen\a\033[?2004h\033[?1h\033[6n'; IFS= read -rd R place
			echo "$DEVTASK_TASK is at ${place#??}"
			IFS= read -r line
			echo "$(stty size) $line" | cat -v > got.txt
	b: *program
	c: *program`)
	s := w.terminal(160, 40, "a", "b", "c").shows("a is at 1;1", "b is at 1;1", "c is at 1;1")
	s.resize(100, 44).shows("┏━", "┗"+strings.Repeat("━", 72)+"┛")
	s.press(enter).shows("Your keys go to").press("q\x1b[A\x1b[200~one\x1b[201~" + enter).hides("Your keys go to")
	s.press(ctrlC).finishes(130)
	require.NotContains(t, s.stdout.String(), "\x1b]0;stolen")
	var got []string
	for _, run := range w.devtask(0, "runs", "--json").records() {
		if run.Status == record.Pass {
			got = append(got, w.saved(run, "got.txt"))
		}
	}
	require.Equal(t, []string{"12 72 q^[OA^[[200~one^[[201~"}, got)
}

func TestAFoundTaskGetsKeysOnlyWhenItAsks(t *testing.T) {
	linuxOnly(t)
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "ask:\n\t@hold\n\t@printf 'Name? '; read -r name </dev/tty; echo \"hello $$name\"\n")
	s := w.terminal(80, 24, "ask").shows("HOLDING").press("?").shows("zoom this pane").
		press(escape).hides("zoom this pane")
	w.release()
	s.shows("Name?").press("quo" + enter).finishes(0).says("hello quo")
}

func TestABellMarksAStageAsWaiting(t *testing.T) {
	w := newWorld(t, `tasks: {t: {interactive: true, run: 'printf "done\a\n"; read -r; hold'}}`)
	s := w.terminal(80, 24, "t").shows("waits for you").press(enter).shows("HOLDING").hides("waits for you")
	w.release()
	s.finishes(0)
}

func TestAQuestionOnALineOfItsOwnWaits(t *testing.T) {
	linuxOnly(t)
	w := newWorld(t, `tasks: {t: {interactive: true, run: 'echo "Go on?"; read -r'}}`)
	w.terminal(80, 24, "t").shows("waits for you").press(enter).finishes(0)
}

func TestAFullScreenProgramLeavesNothingInTheScrollback(t *testing.T) {
	w := newWorld(t, `tasks: {t: {interactive: true,
		run: 'printf "\033[?1049hdrawn"; read -r; printf "\033[?1049lbye\n"'}}`)
	s := w.terminal(80, 24, "t").shows("drawn", "ctrl+]").press(enter).finishes(0).shows("bye", "t passed")
	require.NotContains(t, s.emulator.String(), "drawn")
}

func TestADetachedTaskSaysThatItGetsNoStdin(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "t:\n\t@true\n")
	c := w.prepare("-d", "t")
	c.cmd.Stdin = strings.NewReader("data\n")
	c.start().exits(0).says("does not get this stdin")
	w.awaitEnd()
}
