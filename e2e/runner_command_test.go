package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACommandIsARunnerAndMayPrintFirst(t *testing.T) {
	w := newWorld(t, `runners: {own: {command: [launch, --]}}`)
	w.Write(w.Path("bin/launch"), "#!/bin/sh\necho Welcome; shift; LAUNCHED=yes exec \"$@\"\n")
	require.Equal(t, "yes", w.saved(w.script(0, `echo "$LAUNCHED" > x`, "--on", "own"), "x"))
	require.Empty(t, w.script(0, `test -z "$LAUNCHED"`).Runner)
}

func TestAStageCannotAskForARunner(t *testing.T) {
	w := newWorld(t, "runners: {own: {command: [env]}}\ntasks: {t: devtask exec --on own true}")
	w.devtask(1, "t").says("cannot take --on")
}

func TestInputThatCannotBeReadStopsARemoteStage(t *testing.T) {
	w := newWorld(t, "runners: {own: {command: [env]}}\ntasks: {t: {interactive: true, run: cat}}")
	c := w.prepare("t", "--on", "own")
	folder, err := os.Open(w.Dir)
	require.NoError(t, err)
	defer folder.Close()
	c.cmd.Stdin = folder
	c.start().exits(3).says("input could not be read")
}
