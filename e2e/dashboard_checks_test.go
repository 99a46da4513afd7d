package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const rivals = `
tasks:
	good: {interactive: true, from: HEAD, run: 'echo "$1" > good.txt; echo READY; cat >> good.txt'}
	bad: {interactive: true, from: HEAD, run: 'echo "$1" > broken.txt; echo theirs > a.txt; sleep 999'}
	lint: 'true'
	test: '! cat broken.txt'`

func TestAgentsAreCheckedSideBySideWhileTheyRun(t *testing.T) {
	w := newWorld(t, rivals)
	s := w.terminal(80, 24).shows("4 of 4").press("  P").shows("Run good, bad").press("fix it" + enter)
	// The rows keep their order only once one of the runs waits.
	s.shows("good fix it", "bad fix it", "READY").press("2").shows("2 runs", "+2 -", "waits")
	s.click("good fix").press(" ").click("bad fix").press(" "+enter).shows("good.txt", "broken.txt", "merges cleanly")
	s.press("t").shows("Run a task on 2 runs", "›test").press(enter).inOrder("✓ test", "✗ test")
	s.click("broken.txt").shows("S send").press("F").shows("stop it with c")

	w.write("a.txt", "mine\n")
	w.sh("git commit -qam change")
	s.shows("conflicts in 1 file", "✗ a.txt").press(escape).shows("conflicts ✗ test", "2 marked · 2 runs")
	s.press(escape).hides("marked").press("GT").shows("devtask › test", "›▸ bad fix", "enter result")
	s.press(escape).shows("›▸ bad fix", "enter open", "waits")

	s.press("g").shows("READY", "waits").press(enter).shows("Your keys go to")
	s.press("more" + enter).shows("○ test outdated")
	s.press("\x04").shows("✓ good fix it", "○ test outdated")
	s.press(ctrlL).press("q").shows("Still running").press("s").end()
}

func TestTheKeysOfAResultWorkSideBySideAndOnAStoppedRun(t *testing.T) {
	w := newWorld(t, team)
	w.devtask(0, "edit")
	working := w.detach("work")
	s := w.terminal(100, 30)
	s.mayEdit()
	s.shows("Running").press("2j").shows("at work on")
	w.start("stop", working).exits(0)
	s.shows("was interrupted").press("d").shows("Drop the result of run " + working).press(escape).hides("Drop")
	s.press("g  "+enter).shows("side by side", "notes.txt", "a.txt").click("a.txt")
	s.press("a").shows("[y/N]", "of edit").press("y")
	s.shows("Applied", "undo it").press(escape).hides("undo it").shows("pass, applied").press("q").exits(0)
	require.Contains(t, w.read("a.txt"), "tidy")
}

func TestALiveRunIsSavedAndStartedAgain(t *testing.T) {
	w := newWorld(t, team)
	first := w.detach("work")
	s := w.terminal(100, 30).press("2").shows("at work on", "+1").press("r").shows("another terminal").press("y")
	s.shows("2 runs", "at work on", "1 running").hides("run " + first)
	s.press("r").shows("3 runs", "at work on", "1 running")
	require.ElementsMatch(t, []record.Status{record.Running, record.Interrupted, record.Interrupted}, w.allStatuses())
	s.press("q").shows("Still running").press("s").end()
	w.awaitEnd()
	require.Equal(t, "begun", w.saved(w.run(0, "show", first), "notes.txt"))
}

func TestAOneOffCommandRunsInTheShellOnTheChosenBase(t *testing.T) {
	w := newWorld(t, team)
	w.write("draft.txt", "unsaved\n")
	s := w.terminal(100, 30).shows("3 of 3").press("!").shows("on upstream").press(enter).shows("Type a command")
	s.press(escape).hides("Type a command").press("\t!").shows("in a worktree, on your work")
	s.press("tr a-z A-Z < draft.txt"+enter).shows("UNSAVED", "✓ ! tr a-z").press("q").exits(0)
}

func TestEndedRunsSideBySideShowTheirCommitsAndFailures(t *testing.T) {
	w := newWorld(t, `
tasks:
	good: 'echo 1 > good.txt; git add good.txt; git commit -qm "Add the constant"'
	bad: 'echo "no such name" > broken.txt'
	test: '! cat broken.txt'`)
	w.devtask(0, "good")
	w.devtask(0, "bad")
	w.devtask(1, "test", "--after", "good", "--after", "bad")
	s := w.terminal(160, 45).press("2").shows("✗ test").press("g  "+enter).shows("side by side", "broken.txt")
	s.shows("1 commit", "Add the constant", "test failed", "no such name")
	s.click("broken.txt").shows("S send").click("good.txt").hides("S send").press("q").exits(0)
}
