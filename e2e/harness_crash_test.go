package e2e

import (
	"flag"
	"fmt"
	"os/exec"
	"syscall"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

var (
	everyPoint = flag.Bool("every-point", false, "thin out no scenario of the crash matrix")
	thorough   = flag.Bool("thorough", false, "try three times as many points of the crash matrix, as CI does")
)

// isTried thins out the points of a scenario.
func isTried(point, stride int) bool {
	if !*thorough {
		stride *= 3
	}
	return *everyPoint || point%stride == 0
}

const holdingTask = "tasks: {t: {artifacts: [out.log], run: 'echo x > new.txt; echo a > out.log; hold'}, noop: 'true'}"

// orphan leaves a run whose devtask was killed while its stage went on.
func (w *world) orphan(args ...string) record.Run {
	w.t.Helper()
	w.start(args...).await("HOLDING").signal(syscall.SIGKILL).exits(-1)
	return w.start("show", "--json").exits(0).record()
}

func (w *world) editLease(edit func(string) string) {
	w.t.Helper()
	lease := w.glob("*/.git/devtask/leases/*")[0]
	w.Write(lease, edit(w.read(lease)))
}

// holdGit makes the git commands that have this word stop at the gate, once.
func (w *world) holdGit(word string) {
	w.t.Helper()
	git, err := exec.LookPath("git")
	require.NoError(w.t, err)
	require.NoError(w.t, syscall.Mkfifo(w.Path("reached"), 0o666))
	w.Write(w.Path("bin/git"), fmt.Sprintf(`#!/bin/sh
case " $* " in *core.hooksPath*" %s "*)
	if mkdir "$SANDBOX/once" 2>/dev/null; then echo > "$SANDBOX/reached"; read -r _ < "$SANDBOX/gate"; fi
esac
exec '%s' "$@"
`, word, git))
}

func (w *world) awaitGit() { w.read(w.Path("reached")) }
