package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATasksNameMeansItsLatestRun(t *testing.T) {
	w := newWorld(t, `tasks:
  gen: {run: 'echo "$WORD" > made', aliases: [g]}
  read: cat made
  idle: 'true'
`)
	w.setenv("WORD=first")
	older := w.run(0, "gen")
	w.setenv("WORD=second")
	latest := w.run(0, "gen")
	w.devtask(0, "read", "--after", "gen").says("second")
	require.Equal(t, latest.ID, w.run(0, "show", "g").ID)
	w.devtask(0, "diff", "gen").says("+second")
	w.devtask(0, "__complete", "diff", "ge").says("gen\trun " + string(latest.ID))
	w.devtask(2, "show", "idle").says(`the task "idle" has no run`)
	require.Equal(t, older.ID, w.run(0, "show", string(older.ID)[:5]).ID)
	named := w.run(0, "idle", "--name", "gen")
	require.Equal(t, named.ID, w.run(0, "show", "gen").ID)
}

func TestIgnoredFilesAreBlamedOnlyWithEvidence(t *testing.T) {
	w := newWorld(t, `tasks:
  spoil: {run: touch spoilt.log, from: work}
  test: {run: 'test ! -e spoilt.log && test ! -e broken', from: work}
`)
	w.devtask(0, "test")
	spoil := w.run(0, "spoil")
	w.devtask(1, "test").says("The ignored files of spoil (run "+string(spoil.ID), "--fresh")
	w.write("broken", "")
	said := w.devtask(1, "test").output()
	require.NotContains(t, said, "--fresh")
	require.NotContains(t, said, "devtask ")
}
