package e2e

import (
	"encoding/base64"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const team = `
jobs: 4
tasks:
	work: echo begun > notes.txt; printf 'at %s on %s\n' work "$*"; sleep 999
	ask: {interactive: true, run: 'printf "Go on? "; read -r a; echo "$a" > answer.txt'}
	edit: echo tidy >> a.txt`

func TestTheDashboardListsTheRunsOfAllTerminals(t *testing.T) {
	w := newWorld(t, team)
	s := w.terminal(120, 30).shows("There are no runs yet").press("2").shows("The run that you choose")
	w.start("exec", "--name", "nothing", "true").exits(0)
	w.start("edit").exits(0)
	asking := w.detach("ask", "--name", "asker")
	working := w.detach("work", "--", "it's this")
	s.inOrder("Needs you", "asker", "waits", "edit", "+1", "Running", "work it's this", "+1", "Earlier", "nothing")
	s.shows("1 waiting · 1 running")

	s.click("work it's").shows("at work on it's this").press("D").shows("changes so far", "+begun")
	s.press("2 ").shows("1 marked").click("asker").press(" ").shows("2 marked", "side by side", "notes.txt")
	s.press("o").shows("at work on", "Go on?").click("nothing").shows("side by side")
	s.press(escape).hides("marked").click("asker").press(enter).shows("Your keys go to")
	s.press("yes"+enter).keepsTyping("a", "were dropped").shows("result of asker", "+yes").hides("[y/N]")
	s.click("work it's").shows("at work on").press(ctrlC).shows("Stop work it's this?").press(escape).hides("[y/N]")
	s.press("q").exits(0)
	require.Equal(t, record.Pass, w.start("show", asking, "--json").exits(0).record().Status)
	w.start("stop", working).exits(0).says("interrupted")
	w.awaitEnd()
}

func TestTheDashboardCountsTheResultsThatDoNotFitAtTheTop(t *testing.T) {
	w := newWorld(t, team)
	for range 4 {
		w.devtask(0, "edit")
	}
	last := string(w.run(0, "edit").ID)
	s := w.terminal(80, 24).inOrder("Needs you · 2 more below", "Earlier")
	w.start("discard", last).exits(0)
	s.shows("Needs you · 1 more below").press("q").exits(0)
}

func TestCtrlCStopsOnlyWhatIsInView(t *testing.T) {
	w := newWorld(t, team)
	s := w.terminal(100, 30).shows("3 of 3")
	for _, word := range []string{"one", "two", "three"} {
		s.press("A" + word + enter + enter).shows("at work on " + word).press(escape).shows("Stages")
	}
	s.shows("3 running").press(ctrlC).shows("Leave them running").press(ctrlC).hides("Leave them")
	s.click("work two").shows("at work on two").press(ctrlC).shows("was interrupted", "2 running").hides("Stopping")
	require.Equal(t, []record.Status{record.Running, record.Interrupted, record.Running}, w.allStatuses())
	s.press(ctrlC).shows("work one, work three").press("s").finishes(130)
	require.Len(t, w.branches(), 3)
}

// cancels stops another terminal's run. It tries again while the screen has yet to reach that.
func (s *terminal) cancels() *terminal {
	s.w.t.Helper()
	answer := regexp.MustCompile("was interrupted|cannot be reached")
	for deadline := time.Now().Add(patience); ; s.press(ctrlL).hides("cannot be reached") {
		s.press("c").until("an answer", answer.MatchString)
		if strings.Contains(s.emulator.String(), "was interrupted") {
			return s
		}
		require.True(s.w.t, time.Now().Before(deadline), "the run was never reached")
	}
}

func TestRunsCanBeLeftRunning(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		args []string
		keys string
		code int
	}{"the dashboard": {nil, enter, 0}, "one task": {[]string{"work"}, "", 130}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, team)
			s := w.terminal(80, 24, c.args...).shows("devtask").press(c.keys).shows("at work on", "cancel")
			s.press("q").shows("leave them running").press("l").exits(c.code)
			s.restored().shows("work goes on")
			require.NoError(t, s.master.Close())
			back := w.terminal(80, 24).shows("1 running").press("2").shows("at work on", "c cancel")
			back.cancels().press("q").exits(0)
			w.awaitEnd()
			require.Equal(t, "begun", w.saved(w.run(0, "show"), "notes.txt"))
		})
	}
}

func TestARunThatWasNotLeftEndsWithItsDashboard(t *testing.T) {
	w := newWorld(t, team)
	w.terminal(80, 24).shows("3 of 3").press(enter).shows("at work on", "cancel").signal(syscall.SIGKILL).end()
	w.awaitEnd()
	run := w.run(0, "show")
	require.Equal(t, record.Interrupted, run.Status)
	require.Equal(t, "begun", w.saved(run, "notes.txt"))
}

func TestTheScreenSavesTheRunOfAnOwnerThatIsKilled(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'echo $PPID > \"$SANDBOX/owner\"; echo begun > notes.txt; hold'}")
	s := w.terminal(80, 24, "t").shows("HOLDING")
	w.Sh(w.Dir, "kill -9 $(cat owner)")
	s.finishes(3).shows("was orphaned", "Saved 1 file")
}

func TestTheBellAndTheTitleTellOfRuns(t *testing.T) {
	w := newWorld(t, team)
	const bell = "\x1b\\\a" // after a title
	s := w.terminal(80, 24).shows("3 of 3").press("edit" + enter)
	s.await("\x1b]2;devtask: edit passed" + bell)
	s.shows("result of").press("1ask" + enter).await("\x1b]2;devtask: ask waits for you")
	s.press(enter).shows("result of ask").press(ctrlC).finishes(0).await("\x1b[23;0t")

	quiet := w.terminal(80, 24, "--no-notify").shows("3 of 3").press("edit" + enter).shows("result of").press("q")
	require.NotContains(t, quiet.finishes(0).stdout.String(), "\a")
	require.NotContains(t, quiet.stdout.String(), "\x1b]")
}

func TestCopying(t *testing.T) {
	w := newWorld(t, "tasks: {t: echo printed; touch new; false}")
	run := w.run(1, "t")
	s := w.terminal(80, 24).shows("1 run").press("2").shows("│printed")
	for key, text := range map[string]string{"i": string(run.ID), "b": run.Result.Branch, "o": "printed\n"} {
		s.press("y" + key).await("\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(text)))
	}
	s.shows("clipboard").press("q").finishes(0)
}

func TestTheHistoryHasAFilter(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'test \"$1\" = quick'}")
	w.devtask(0, "t", "--", "quick")
	w.devtask(1, "t", "--", "slow")
	s := w.terminal(80, 24).shows("2 runs").press("H/").shows("Filter").press("fail").shows("1 run", "t slow")
	s.hides("t quick").press("x").shows("No run matches").press(escape).shows("2 runs")
	s.press("/quick"+enter+enter).shows("result of t", "passed").press("q").finishes(0)
}

func TestTheFooterAndTheMenuOfferOnlyKeysThatWork(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'true'}")
	s := w.terminal(100, 24).shows("enter run").hides("mark").hides("prompt")
	s.press("zzz").shows("No task matches").hides("enter run").press(escape).shows("enter run")
	s.press("2").shows("esc back").hides("enter").hides("filter").press("?").shows("Keys")
	for line := range strings.Lines(s.emulator.String()) {
		if strings.Contains(line, "go back to the tasks") {
			require.Regexp(t, `^[┃│].*│\s*$`, line, "the borders behind the dialog are cut")
		}
	}
	s.press("nonsense").shows("Nothing matches").press("\x15tasks" + enter).shows("enter run")
	s.click("enter run").shows("t passed").hides("cancel").press("q").finishes(0)
}

func TestANarrowDashboardShowsOneColumn(t *testing.T) {
	w := newWorld(t, team)
	s := w.terminal(40, 14).shows("Tasks", "Runs").hides("Stages").
		press("edit" + enter).shows("a.txt +1").hides("Tasks")
	s.press("2").shows("Tasks", "✓ edit").press("q").finishes(0)
}

func TestRepeatingOneTaskHidesNoFailureOfAnother(t *testing.T) {
	w := newWorld(t, "jobs: 2\ntasks: {ok: echo fine, bad: hold; false}")
	s := w.terminal(100, 30, "ok", "bad", "-p").shows("HOLDING").press("kkkkk").shows("ok passed", "r again")
	first, _, _ := strings.Cut(s.emulator.String(), "\n")
	s.press("r").hides(first)
	w.release()
	s.finishes(1)
}

func TestKillingOneRunLeavesTheOthersTheirGrace(t *testing.T) {
	w := newWorld(t, `
jobs: 2
grace: 1h
tasks:
	a: trap '' INT TERM; echo "$DEVTASK_TASK is stubborn"; sleep 999
	b: trap 'trap "" INT TERM; hold; touch tidied' INT; echo "$DEVTASK_TASK is polite"; sleep 999`)
	s := w.terminal(100, 30, "a", "b", "-p").shows("a is stubborn", "b is polite")
	s.click("a is stubborn").shows("devtask › a ")
	s.press("c").shows("Stopping").press("c").shows("■ a").press("\t").shows("devtask › b ")
	s.press(ctrlC).shows("HOLDING")
	w.release()
	s.finishes(130).shows("Saved 1 file")
}

func TestCtrlCStopsAllOnAScreenThatShowsNothing(t *testing.T) {
	w := newWorld(t, "jobs: 2\ntasks: {a: hold, b: hold}")
	w.terminal(80, 5, "a", "b", "-p").shows("Ctrl-C stops").press(ctrlC).finishes(130)
}

func TestARunInPlaceIsNotRepeatedInAnotherFolder(t *testing.T) {
	w := newWorld(t, "tasks: {clean: touch wrong}")
	w.write("sub/devtask.yaml", "tasks: {clean: 'true'}")
	w.devtask(0, "-C", "sub", "-i", "clean")
	w.terminal(100, 24).shows("1 run").press("2").shows("r again").
		press("r").shows("another folder").press("q").finishes(0)
}

func TestTheHistoryShowsAnotherProcessesLiveRun(t *testing.T) {
	w := newWorld(t, menu)
	w.devtask(1, "broken")
	s := w.terminal(80, 24).shows("✗ broken").press("H").shows("1 run", "wip/broken-")
	other := w.start("format").await("HOLDING")
	s.shows("2 runs", "running").press("g" + enter).shows("HOLDING")
	w.release()
	other.exits(0)
	s.shows("format passed", "+tidy").press(escape).shows("✓ check").press(escape).shows("History")
	s.press(arrowDown + enter).shows("result of broken").press("o").shows("the cause").press("q").finishes(0)
}

func TestARunInPlaceIsRepeatedOnADashboardThatWatches(t *testing.T) {
	w := newWorld(t, `tasks: {t: 'echo x >> "$SANDBOX/count"; echo "ran $(grep -c x "$SANDBOX/count") times"'}`)
	w.devtask(0, "-i", "t")
	w.terminal(100, 24, "--watch").shows("1 run").press("2").shows("r again").
		press("r").shows("ran 2 times", "passed").press("q").finishes(0)
}
