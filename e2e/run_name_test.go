package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANameIsWhatARunIsCalled(t *testing.T) {
	w := newWorld(t, holdingTask)
	orphan := w.orphan("t", "--name", "left behind")
	w.devtask(0, "sweep").says("wip/left-behind-" + string(orphan.ID))

	w.setenv("DEVTASK_NAME=no such variable")
	named := w.script(0, "touch x", "--name", " Fix $(it) / now ")
	require.Regexp(t, `(?i)^feat/fix-+it-+now-`+string(named.ID)+"$", named.Result.Branch)
	require.Contains(t, w.sh("git log -1 --format=%s "+named.Result.Branch), "feat: Fix $(it) / now")
	require.Equal(t, named.Name, w.run(0, "retry", string(named.ID)).Name)
	w.devtask(0, "show", string(named.ID)).says("Fix $(it) / now passed", "of exec")

	require.Empty(t, w.script(0, "true \x1b[2J").Name)
	list := w.devtask(0, "runs").says("Fix $(it) / now", "left behind", "exec bash -ec").output()
	require.NotContains(t, list, "\x1b")

	for _, bad := range []string{" ", "two\nlines", "\x1b[2J", strings.Repeat("x", 101)} {
		w.devtask(2, "t", "--name", bad).says("--name: ")
	}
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
