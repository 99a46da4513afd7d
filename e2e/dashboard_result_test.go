package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyWhatIsMarkedIsApplied(t *testing.T) {
	w := newWorld(t, "")
	w.sh("seq -f 'line %g' 30 > long.txt; echo 'tasks: {t: x}' > devtask.yaml")
	w.script(0, `echo 1 > one; git add one; git commit -qm 'Its own commit' one; echo 2 > two; echo 3 > z
		sed -i.bak 's/^line 2$/line two/; s/^line 29$/line last/' long.txt; rm long.txt.bak`, "--from", "work")
	s := w.terminal(120, 40).shows("1 run").press("2" + enter)
	s.mayEdit()
	s.shows("Its own commit", "4 files +5 -2", "not verified · not applied · not pushed").await(";7;32mtwo")
	s.press("z").hides("Tasks").shows("+line two").press("z").shows("Tasks")
	s.press("]x").shows("◐ M long.txt").click("A two").press(" ").shows("2 marked", "apply marked")
	s.press("a").shows("only 2 files: long.txt (1 of").press("y").shows("To go back").
		press(enter).shows("partly applied")
	require.Equal(t, "line last\ntwo", w.sh("grep -v '[0-9]' long.txt; ls one two z 2>/dev/null || true"))
	s.press("u").shows("[y/N]").press("y").shows("Undid").press(enter).shows("not applied").untouched()
	s.press("q").exits(0)
}

func TestAConflictOnTheScreenOffersMarkers(t *testing.T) {
	w := newWorld(t, "tasks: {t: echo task >> a.txt}")
	w.devtask(0, "t")
	w.sh("echo mine >> a.txt")
	s := w.terminal(100, 30).shows("1 run").press("2").shows("+task")
	s.mayEdit()
	s.press("ay").shows("conflicts with your files", "conflict markers; u").untouched()
	s.press("m").shows("Resolve the conflict markers").press(enter + "q").exits(0)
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
	s.press(
		"py",
	).shows(
		"━ Promoted",
		"Pushed",
	).press(
		enter,
	).hides(
		"Pushed ",
	).press(
		escape,
	).shows(
		"✓ verified",
		"✓ pushed",
	)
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
