package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// useEditor sets an editor that shows its line, and adds what is typed to the file.
func (w *world) useEditor() {
	w.Write(w.Path("bin/editor"), `#!/bin/sh
echo "editing $1 ${2#$SANDBOX}"; echo "at $(sed -n "${1#+}p" "$2")"
read -r more; test -z "$more" || echo "$more" >> "$2"
`)
	w.setenv("EDITOR=editor")
}

const agentAndCheck = `tasks:
  agent: 'echo "${1:-broken}" >> new.txt'
  live:
    interactive: true
    run: 'echo broken > new.txt; echo READY; while read -r line; do echo "got<$line>"; done'
  test: 'seq 500; echo "$PWD/new.txt:1: wrong"; exit 3'
`

func TestAResultsPageLeadsWithItsDiff(t *testing.T) {
	w := newWorld(t, "tasks: {t: seq -f row%g 40 > new}")
	w.sh("echo mine >> a.txt")
	w.devtask(0, "t")
	s := w.terminal(80, 24).shows("1 run").press("2"+enter).shows("+row14", "a apply", "C commit").hides("--")
	s.press("m").shows("Not included").hides("--").press(enter + "q").finishes(0)
}

func TestAFailedCheckIsSentToAFollowUp(t *testing.T) {
	w := newWorld(t, agentAndCheck)
	id := string(w.run(0, "agent").ID)
	w.devtask(1, "test", "--after", id)
	s := w.terminal(100, 30).shows("agent").press("2").shows("+broken", "S send").press("S")
	s.shows("on the result of "+id, "│ new.txt:1: wrong", "exit code 3").press(" now" + enter).shows("+Make test pass")
	s.press("q").finishes(0)
	prompt := w.run(0, "show").Call.Args[0]
	require.Contains(t, prompt, "$ seq 500")
	require.Contains(t, prompt, "\n500\nnew.txt:1: wrong\n(failed with exit code 3) now")
	require.NotContains(t, prompt, "\n400\n")
}

func TestAnEditOfAFinishedResultIsANewResult(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'seq -f row%g 9 > new.txt; echo new.txt:7: wrong; false'}")
	w.useEditor()
	s := w.terminal(100, 30).shows("1 of 1").press(enter).shows("new.txt:7 wrong", "1 of 1")
	s.press("e").shows("editing +7", "at row7").press(enter).shows("It is unchanged")
	s.press(enter).shows("+row1").press("e").shows("editing +1").press("mine" + enter)
	s.shows("saved in this new result", "+row9", "+mine", "✎ edit of", "was saved").hides("✓").press("q").end()
	require.Contains(t, w.sh("git branch"), "wip/edit-of-")
	w.start("runs").exits(0).says("✎ saved")
}

func TestALiveRunIsEditedCheckedAndStoppedToCommit(t *testing.T) {
	w := newWorld(t, agentAndCheck)
	w.useEditor()
	s := w.terminal(100, 30).shows("3 of 3").press("/live"+enter).shows("READY", "Your keys go to").press("\x1d")
	s.mayEdit()
	s.press("D").shows("+broken").press("e").shows("at broken").press("mine"+enter).shows("part of its result", "+mine")
	s.press("t").shows("Run a task on").press("test"+enter).shows("✗ test", "S send")
	s.press("S").shows("Send to live").press(enter).shows("Pasted").hides("got<")
	s.press(enter).shows("got<Make test pass")
	s.press("\x1dC").shows("Stop it first").press("y").shows("with work that did not pass", "files: ✗ test")
	s.press("y").shows("━ Committed").press(enter).shows("+2 committed").press("q").end()
	require.Equal(t, "broken\nmine", w.sh("git show HEAD:new.txt"))
}

func TestAResultIsCommittedOrSquashedAndThatIsUndone(t *testing.T) {
	w := newWorld(t, `tasks: {t: 'for n in one two; do touch $n; git add $n; git commit -qm "Add $n"; done'}
verify: {fallback: {compile: 'test -e two', test: none, startup: none}}`)
	w.devtask(0, "t")
	before := w.sh("git rev-parse HEAD")
	s := w.terminal(100, 30).shows("1 run").press("2").shows("2 commits: Add one · Add two")
	s.mayEdit()
	s.press("C").shows("on top of main", "squash").press("y").shows("━ Committed", "verified it")
	require.Equal(t, "Add two\nAdd one", w.sh("git log --format=%s "+before+".."))
	s.press("u").shows("[y/N]").press("y").shows("━ Undone").press(enter).shows("2 commits")
	require.Equal(t, before, w.sh("git rev-parse HEAD"))
	s.press("C").shows("squash").press("s").shows("━ Committed").press(enter + "q").end()
	require.Equal(t, "1", w.sh("git rev-list --count "+before+".."))
}

func TestAStoppedAgentIsCommittedOnceItsChecksPass(t *testing.T) {
	w := newWorld(t, `verify: {fallback: {compile: 'test -e good', test: none, startup: none}}
tasks:
  agent: {interactive: true, run: 'touch good; git add good; git commit -qm "Add good"; hold; : "$@"'}`)
	id := w.detach("agent", "--", "Make the build good again")
	w.start("attach", id).await("HOLDING")
	w.start("apply", id, "--commit").exits(4).says("devtask stop " + id)
	w.start("stop", id).exits(0)
	w.awaitEnd()
	w.sh("touch mine; git add mine; git commit -qm mine")
	s := w.terminal(160, 30).shows("1 run").press("2").shows("Add good")
	s.mayEdit()
	s.press("C").shows("result of agent Make the build", "checks run first")
	s.hides("did not pass").hides("left uncommitted")
	s.press("y").shows("━ Committed", "verified it").hides("Left out")
	s.press(enter).shows("✓ checked on main · ✓ committed").hides("not verified").press("q").end()
	require.Empty(t, w.glob("*/.git/devtask/audit.jsonl"))
}
