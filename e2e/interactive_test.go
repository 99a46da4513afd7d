package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const interview = `tasks: {t: [{name: ask, interactive: true, run: 'printf "%s? " name; read -r name; ` +
	`echo "$name" > name.txt; stty raw 2>/dev/null || true'}, {name: after, run: hold}]}`

func TestAnInteractiveStageWithoutATerminalGetsOurStdin(t *testing.T) {
	w := newWorld(t, interview)
	c := w.prepare("t", "--json")
	c.cmd.Stdin = strings.NewReader("piped\n")
	c.start().await("HOLDING")
	w.release()
	require.Equal(t, "piped", w.saved(c.finishes(0).record(), "name.txt"))
}

func TestAnInteractiveStageBorrowsTheTerminal(t *testing.T) {
	t.Parallel()
	for flag, asking := range map[string][]string{"--plain=false": {"name?", "ctrl+]"}, "--plain": {"name?"}} {
		t.Run(flag, func(t *testing.T) {
			w := newWorld(t, interview)
			s := w.terminal(80, 24, "t", flag).shows(asking...).press("Ada" + enter).shows("HOLDING")
			s.press(ctrlC).finishes(130)
			require.Equal(t, "Ada", w.saved(w.run(0, "show"), "name.txt"))

			w.terminal(80, 24, "t", flag).shows(asking...).press(ctrlC).finishes(130)
			require.Equal(t, "ask:interrupted after:skipped", statuses(w.run(0, "show")))
		})
	}
}

func TestInteractiveStagesTakeTurnsInPlainOutput(t *testing.T) {
	w := newWorld(t, `
jobs: 2
tasks:
	a: &ask {interactive: true, run: 'mkdir "$SANDBOX/turn"; echo "turn $(ls "$SANDBOX" | grep -c done)";
		read -r x; echo $x > x; touch "$SANDBOX/done$x"; rmdir "$SANDBOX/turn"'}
	b: *ask`)
	w.terminal(80, 24, "a", "b", "-p", "--plain").shows("turn 0").press("1" + enter).
		shows("turn 1").press("2" + enter).finishes(0)
	require.Len(t, w.branches(), 2)
}

func TestInteractiveHoldsForOneCallAndItsRepeats(t *testing.T) {
	w := newWorld(t, `
tasks:
  dep: {run: "true"}
  t:
    deps: [dep]
    stages:
      - {name: first, run: "true"}
      - {name: second, run: "false"}
`)
	plan := w.devtask(0, "t", "--interactive", "--dry-run").output()
	require.Regexp(t, `first \(.*interactive`, plan)
	require.NotRegexp(t, `dep \(.*interactive`, plan)

	asked := w.run(1, "t", "--interactive")
	w.devtask(0, "retry", string(asked.ID), "--dry-run").says("second (interactive)")
	w.devtask(0, "resume", string(asked.ID), "--dry-run").says("already passed", "second (interactive)")
	usual := w.run(1, "t")
	require.False(t, usual.Call.Interactive)
	w.devtask(0, "resume", string(usual.ID), "--interactive", "--dry-run").
		says("already passed", "second (interactive)")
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
	s := w.terminal(160, 40, "a", "b", "c", "-p").shows("a is at 1;1", "b is at 1;1", "c is at 1;1")
	s.resize(100, 44).shows("┏━", "┗"+strings.Repeat("━", 72)+"┛", "enter type")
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

func TestAPaneIsNotEnteredForYouBecauseItStartedFirst(t *testing.T) {
	w := newWorld(t, `
tasks:
	early: {interactive: true, run: 'printf "%s? " Delete; read -r answer; test "$answer" = no'}
	late: [{name: prepare, run: hold}, {name: ask, interactive: true, run: 'printf "%s? " Name; read -r'}]`)
	s := w.terminal(160, 40, "early", "late", "-p").shows("Delete?", "HOLDING")
	s.click("Delete?").shows("› early", "enter type")
	s.press(enter).shows("Your keys go to early").press("no" + enter).shows("✓ early")
	w.release()
	s.shows("early passed").click(" ask ").shows("Name?", "Your keys go to ask").press(enter).finishes(0)
}

func TestAPaneThatOffersEnterIsNotEnteredWhenTheOtherEnds(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, `tasks: {ask: {interactive: true, run: 'printf "%s? " Delete; read -r a; test "$a" = no'}}`)
	w.makeTask("hold")
	s := w.terminal(160, 40, "ask", "t", "-p").shows("Delete?", "HOLDING")
	s.click("Delete?").shows("› ask", "enter type")
	w.release()
	s.shows("✓ t").press(enter).shows("Your keys go to ask").press("no" + enter).finishes(0)
}

func TestTheFocusGoesOnToAQuestionThatWasOpenBesideTheAnsweredOne(t *testing.T) {
	w := newWorld(t, `
tasks:
	a: &ask {interactive: true, run: 'printf "%s? " "$DEVTASK_TASK"; read -r answer; test "$answer" = yes'}
	b: *ask`)
	s := w.terminal(160, 40, "a", "b", "-p").shows("a waits for you", "b waits for you", "enter type")
	first, second := "a", "b"
	if strings.Contains(s.emulator.String(), "devtask › b ") {
		first, second = second, first
	}
	s.press(enter).shows("Your keys go to " + first).press("yes" + enter)
	s.shows("devtask › "+second, "enter type")
	s.press(ctrlL + enter) // a key that is no text counts as a pause
	s.shows("Your keys go to " + second).press("yes" + enter).finishes(0)
}

func TestAPaneThatTheUserMovesToIsNotEnteredForThem(t *testing.T) {
	w := newWorld(t, `
jobs: 2
tasks:
	plain: hold
	ask: {interactive: true, run: 'printf "%s? " Delete; read -r answer; test "$answer" = no'}`)
	s := w.terminal(160, 40, "plain", "ask", "-p").shows("Delete?").click("HOLDING").shows("devtask › plain", "? ask")
	s.press("\t").shows("devtask › ask", "enter type")
	s.press(enter).shows("Your keys go to ask").press("no" + enter)
	w.release()
	s.finishes(0)
}

func TestAPaneIsEnteredBesideAToolThatWillTakeNoKeys(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, `
tasks:
	ask: {interactive: true, run: 'printf "%s? " Name; read -r'}
	ci: [{name: slow, run: hold}, {task: t}]`)
	w.makeTask("true")
	s := w.terminal(160, 40, "ask", "ci", "-p", "--from", "work").shows("HOLDING")
	s.click("Name?").shows("Your keys go to ask").press(enter)
	w.release()
	s.finishes(0)
}

func TestStagesThatTakeTurnsAreEachEnteredForYou(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"both", "a b --serial", "a b --jobs 1", "a b --in-place"} {
		t.Run(call, func(t *testing.T) {
			w := newWorld(t, `
tasks:
	a: &ask {interactive: true, run: 'printf "%s? " "$DEVTASK_STAGE"; read -r answer; test "$answer" = yes'}
	b: *ask
	both: [{task: a}, {task: b}]`)
			s := w.terminal(160, 40, strings.Fields(call)...)
			s.shows("a? ", "Your keys go to a").press("yes" + enter)
			s.shows("b? ", "Your keys go to b").press("yes" + enter).finishes(0)
		})
	}
}

func TestABellMarksAStageAsWaiting(t *testing.T) {
	w := newWorld(t, `tasks: {t: {interactive: true, run: 'printf "done\a\n"; read -r; hold'}}`)
	s := w.terminal(80, 24, "t").shows("waits for you", "ctrl+]").press(enter).shows("HOLDING").hides("waits for you")
	w.release()
	s.finishes(0)
}

func TestAQuestionOnALineOfItsOwnWaits(t *testing.T) {
	linuxOnly(t)
	w := newWorld(t, `tasks: {t: {interactive: true, run: 'echo "Go on?"; read -r'}}`)
	w.terminal(80, 24, "t").shows("waits for you", "ctrl+]").press(enter).finishes(0)
}

func TestAFullScreenProgramLeavesNothingInTheScrollback(t *testing.T) {
	w := newWorld(t, `tasks: {t: {interactive: true,
		run: 'printf "\033[?1049hdrawn"; read -r; printf "\033[?1049lbye\n"'}}`)
	s := w.terminal(80, 24, "t").shows("drawn", "ctrl+]").press(enter).finishes(0).shows("bye", "t passed")
	require.NotContains(t, s.emulator.String(), "drawn")
}

func TestAFoundTaskGetsKeysOnlyWhenItAsks(t *testing.T) {
	linuxOnly(t)
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "ask:\n\t@hold\n\t@printf 'Name? '; read -r name </dev/tty; echo \"hello $$name\"\n")
	s := w.terminal(80, 24, "ask").shows("HOLDING").press("?").shows("zoom this pane").
		press(escape).hides("zoom this pane")
	w.release()
	s.shows("Name?", "ctrl+]").press("quo" + enter).finishes(0).says("hello quo")
}

func TestAFoundTaskThatRunsAloneGetsStdin(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "workspace: {setup: [cat]}\ntasks: {declared: sh t.sh}")
	w.makeTask(`echo "read [$(cat)]"`)
	piped := func(args ...string) *call {
		c := w.prepare(args...)
		c.cmd.Stdin = strings.NewReader("input")
		return c.start().finishes(0)
	}
	piped("t").says("read [input]")
	piped("t", "--no-mirror").says("read [input]")
	piped("t", "-i").says("read [input]")
	require.NotContains(t, piped("t", "other", "-p").output(), "input")
	piped("declared", "--from", "work").says("read [input]")

	w.makeTask("true")
	stdin, stillOpen, err := os.Pipe()
	require.NoError(t, err)
	defer stillOpen.Close()
	defer stdin.Close()
	_, err = stillOpen.WriteString("unread")
	require.NoError(t, err)
	c := w.prepare("t")
	c.cmd.Stdin = stdin
	c.start().finishes(0)
	left := make([]byte, 10)
	n, err := stdin.Read(left)
	require.NoError(t, err)
	require.Equal(t, "unread", string(left[:n]))
}

func TestAFoundTaskGetsTheKeyboardInPlainMode(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.makeTask(`echo "name?"; read -r name; echo "hello $name"
		trap 'exit 0' INT; stty -echo; echo "password?"; read -r _`)
	w.terminal(100, 30, "t", "--plain").shows("name?").press("Ada"+enter).shows("hello Ada", "password?").
		press(ctrlC).finishes(130)
	w.devtask(0, "logs").says("hello Ada")
}

func TestCtrlZStopsAFoundTaskAtItsPrompt(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.makeTask(`echo "name?"; read -r name; echo "hello $name"`)
	w.program = "bash"
	s := w.terminal(100, 30, "--norc", "-i").press("devtask t --plain" + enter).shows("name?").press(ctrlZ)
	s.shows("Stopped").press(`echo "the shell" reads` + enter).shows("the shell reads")
	s.press("fg"+enter).until("the job's name again", regexp.MustCompile(`fg\s+devtask t`).MatchString)
	s.press("Ada"+enter).shows("hello Ada", "passed").press("exit" + enter).finishes(0)
}
