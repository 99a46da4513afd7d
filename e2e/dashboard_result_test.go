package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyWhatIsMarkedIsApplied(t *testing.T) {
	w := newWorld(t, "")
	w.sh("seq -f 'line %g' 30 > long.txt; echo 'tasks: {t: x}' > devtask.yaml")
	w.script(0, `echo 1 > one; git add one; git commit -qm 'Its own commit' one; echo 2 > two; echo 3 > z
		sed -i.bak 's/^line 2$/line two/; s/^line 29$/line last/' long.txt; rm long.txt.bak`,
		"--from", "work", "--no-mirror")
	s := w.terminal(120, 40).shows("1 run").press("2" + enter)
	s.mayEdit()
	s.shows("Its own commit", "4 files +5 -2", "not verified · not applied").await(";7;32mtwo")
	s.press("z").hides("Tasks").shows("+line two").press("z").shows("Tasks")
	s.press("]x").shows("◐ U long.txt").click("A two").press(" ").shows("2 marked", "apply marked")
	s.press("a").shows("only 2 files: long.txt (1 of").press("y").shows("undo it").
		press(enter).shows("partly applied")
	require.Equal(t, "line last\ntwo", w.sh("grep -v '[0-9]' long.txt; ls one two z 2>/dev/null || true"))
	s.press("u").shows("[y/N]").press("y").shows("Undid").press(enter).shows("not applied").untouched()
	s.press("q").exits(0)
}

func TestAConflictOnTheScreenOffersMarkers(t *testing.T) {
	w := newWorld(t, "tasks: {t: echo task >> a.txt}")
	w.devtask(0, "t")
	w.sh("echo mine >> a.txt")
	w.useEditor()
	s := w.terminal(100, 30).shows("1 run").press("2").shows("+task")
	s.mayEdit()
	s.press("ay").shows("conflicts with your files", "conflict markers; u").untouched()
	s.hides("--").press("m").shows("Resolve the conflict markers").hides("--undo")
	s.press("e").shows("editing +", "/my project/a.txt", "at <<<<<<< yours").press(enter).shows("still has conflict")
	s.press(enter + "q").exits(0)
	require.Contains(t, w.read("a.txt"), "<<<<<<< yours")
}

func TestTwoResultsAreCompared(t *testing.T) {
	w := newWorld(t, `tasks: {t: 'echo "it is $1" > new; echo same > same'}`)
	w.devtask(0, "t", "--", "red")
	w.devtask(0, "t", "--", "blue")
	s := w.terminal(100, 30).shows("2 runs").press("2 ").shows("= compare").press("=")
	s.shows("Comparison", "- t blue", "+ t red", "-it is blue", "+it is red").hides("same").press("q").finishes(0)
}

func TestAResultSaysWhetherItWasVerifiedAndPushed(t *testing.T) {
	w := newWorld(t, `tasks: {t: touch new}
verify: {fallback: {compile: 'test -e "$SANDBOX/good"', test: none, startup: none}}`)
	w.Write(w.Path("bin/gh"), standInGH)
	s := w.terminal(100, 30).shows("1 of 1").press(enter).shows("not verified")
	s.mayEdit()
	s.press("v").shows("verify failed at").press(escape).shows("✗ verify failed ·")
	w.Write(w.Path("good"), "")
	s.press("py").shows("━ Promoted", "Pushed").press(enter).hides("Pushed ")
	s.press(escape).shows("✓ verified", "✓ pushed")
	s.press("q").end()
}

func TestAFileFarDownALongDiffCanBeRead(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'seq 30000 > long; echo reached > more'}")
	s := w.terminal(100, 30).shows("1 of 1").press(enter).shows("2 files +30k")
	s.press("G").shows("The rest of this file is left out").press("j").shows("+reached").press("q").finishes(0)
}

func TestAnApplyThatFailsAfterQuitSaysSo(t *testing.T) {
	w := newWorld(t, "tasks: {t: echo task >> a.txt}")
	w.devtask(0, "t")
	w.sh("echo mine >> a.txt")
	w.terminal(100, 30).shows("1 run").press("2").shows("+task").press("ayq").finishes(4).shows("nothing was applied")
}

func TestFromATaskToAnAppliedResult(t *testing.T) {
	w := newWorld(t, menu)
	s := w.terminal(80, 24).shows("format", "Tidy the code", "devtask.yaml", "runs on origin/main", "check: hold")
	s.mayEdit()
	s.press("\t").shows("runs on a mirror of your work")
	s.press("A").shows("Arguments").press("one 'two three'" + enter).shows("Arguments: one 'two three'")
	s.press("bld").shows("1 of 3", "echo built").press(escape).shows("3 of 3")
	s.press("/fmt"+enter).shows("HOLDING", "✓ edit", "check running", "format one t", "1/2")
	s.press("k").shows("args: one two three")
	w.release()
	s.shows("result of format", "format passed", "M a.txt", "A args", "+tidy", "not applied")
	s.press("m").shows("Started on a mirror of your work (").press(escape).hides("Started on")
	s.press("a").shows("This edits your checkout", "[y/N]").press(enter).hides("[y/N]").untouched()
	s.press("a").shows("[y/N]").press("y").shows("undo it").press(enter).shows("✓ applied")
	s.press(escape).shows("✓ check").press(escape).shows("Last run: ✓ pass", "  on a mirror of your work")
	s.press("q").exits(0)
	s.restored().shows("✓ format passed")
	require.Contains(t, w.read("a.txt"), "tidy")
}

func TestEachRecoveryChoiceOnTheResultScreen(t *testing.T) {
	w := newWorld(t, menu)
	w.setenv("PS1=ready>")
	s := w.terminal(100, 30).shows("3 of 3").press("broken"+enter).
		shows("the cause", "- last", "broken failed at crash")
	s.mayEdit()
	// What is preselected changes nothing.
	s.press(enter).shows("result of broken", "›o output", "A x").press(enter).shows("the cause")
	s.press(enter).shows("A x").press("i").shows("ready>", "Leave it with exit")
	s.press("exit" + enter).shows("inspect passed").press(escape).shows("A x")

	s.press(" r").shows("Retry", "> x").press(enter).shows("broken halted", "outside its scope").
		press(escape).shows("result of broken")
	w.Write(w.Path("go-on"), "")
	s.press("R").shows("result of broken", "broken passed", "p promote").
		press("v").shows("verify passed", "Waived").press(escape).shows("p promote")
	w.Write(w.Path("bin/gh"), standInGH)
	s.press("p").shows("Promote", "[y/N]").press("y").shows("Pushed", "example.com/pull/1").press(enter)
	s.press("d").shows("Discard", "[y/N]").press("y").shows("git branch feat/broken-").
		press(enter).shows("was discarded")
	s.press(escape).shows("earlier").press(escape).shows("broken failed").untouched()

	s.press("a").shows("This edits your checkout with work that did not pass").
		press("y").shows("undo it").press(enter)
	s.press("q").end()
	require.Contains(t, w.read(".git/devtask/audit.jsonl"), `"status":"fail"`)
	require.FileExists(t, w.checkout+"/x")
	require.NoFileExists(t, w.checkout+"/y", "only x was marked")
}
