package e2e

import (
	"flag"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/task/record"
)

var (
	everyPoint = flag.Bool("every-point", false, "thin out no scenario of the crash matrix")
	thorough   = flag.Bool("thorough", false, "try ten times as many points of the crash matrix, as CI does")
)

// isTried thins out the points of a scenario.
func isTried(point, stride int) bool {
	if !*thorough {
		stride *= 10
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

// crashingAt has a prepared call kill itself at a crash point. They count from 1.
func (c *call) crashingAt(point int) *call {
	c.cmd.Path, c.cmd.Env = crashable, c.w.Env.With(c.w.crashVariables(point)...)
	return c
}

func (w *world) crashVariables(point int) []string {
	slow(w.t)
	return []string{"CRASH_AT=" + strconv.Itoa(point), "CRASH_LOG=" + w.Path("points")}
}

// crashPoints names those that this world's calls have passed.
func (w *world) crashPoints() []string {
	w.t.Helper()
	return strings.Split(strings.TrimSpace(w.read(w.Path("points"))), "\n")
}

// holdGit makes the git commands that have this word stop at the gate, once.
func (w *world) holdGit(word string) {
	w.t.Helper()
	w.beforeGit(`case " $* " in *core.hooksPath*" ` + word + ` "*)
	if mkdir "$SANDBOX/once" 2>/dev/null; then read -r _ < "$SANDBOX/gate"; fi
esac`)
}

// awaitGit waits until the command that holdGit named is at the gate.
func (w *world) awaitGit() {
	w.t.Helper()
	require.Eventually(w.t, func() bool { return disk.Exists(w.Path("once")) }, patience, time.Millisecond)
}
