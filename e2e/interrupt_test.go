package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/task/record"
)

// awaitOpen waits until devtask itself has a file of that name open.
func (c *call) awaitOpen(name string) *call {
	c.w.t.Helper()
	require.Eventually(c.w.t, func() bool {
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", c.cmd.Process.Pid))
		return slices.ContainsFunc(links, func(link string) bool {
			target, _ := os.Readlink(link)
			return strings.HasSuffix(target, name)
		})
	}, patience, time.Millisecond, "devtask never opened %s", name)
	return c
}

func TestCtrlCInterruptsTheReadingOfALargeFile(t *testing.T) {
	linuxOnly(t)
	pinned := "inputs: [{path: huge, sha256: " + strings.Repeat("a", 64) + "}]"
	for name, scenario := range map[string]struct{ config, flags, ignored string }{
		"a pinned input": {"tasks: {t: {run: 'true', " + pinned + "}}", "", "huge"},
		"the mirror":     {"tasks: {t: 'true'}", "--from work --mirror", "huge"},
		"workspace.copy": {"workspace: {copy: [huge]}\ntasks: {t: 'true'}", "--no-mirror", "huge"},
		"the watcher":    {"tasks: {t: 'true'}", "--watch", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, scenario.config)
			w.sh("mkdir -p .git/info; echo " + scenario.ignored + " >> .git/info/exclude")
			c := w.prepare(strings.Fields("t " + scenario.flags)...)
			// It starts as text, takes no room, and would take an hour to read. No fingerprint must meet it.
			huge := filepath.Join(w.checkout, "huge")
			require.NoError(t, os.WriteFile(huge, bytes.Repeat([]byte("text\n"), 9999), 0o600))
			defer os.Remove(huge) //nolint:errcheck // it is gone unless the test has failed
			require.NoError(t, os.Truncate(huge, 8<<40))
			c.start().awaitOpen("/huge").signal(syscall.SIGINT)
			require.Eventually(t, func() bool {
				select {
				case <-c.exited:
					return true
				default:
					return false
				}
			}, patience, time.Millisecond, "devtask reads on")
			require.NoError(t, os.Remove(huge))
			c.finishes(130)
		})
	}
}

func TestCtrlCBeforeAMirrorIsWrittenToKeepsItForTheNextRun(t *testing.T) {
	linuxOnly(t)
	w := newWorld(t, "tasks: {t: {from: work, mirror: true, run: 'true'}}")
	w.run(0, "t")
	lock := w.glob("home/devtask-trees/*/*/*/lock")[0]
	unlock, err := disk.Lock(t.Context(), lock)
	require.NoError(t, err)
	c := w.start("t")
	// The tree gets its git directory just before the run waits for that lock.
	hasGit := func() bool { return len(w.glob("home/devtask-trees/*/*/*/.git")) > 0 }
	require.Eventually(t, hasGit, patience, time.Millisecond)
	c.signal(syscall.SIGINT).finishes(130)
	unlock()
	require.Equal(t, "warm", warmth(w.run(0, "t")))
}

func TestCtrlCDoesNotWaitForASlowDeletion(t *testing.T) {
	linuxOnly(t)
	needs(t, "strace")
	w := newWorld(t, "tasks: {t: {from: work, mirror: true, run: 'true'}}")
	w.sh("mkdir -p build; cd build; seq 400 | xargs touch")
	w.run(0, "t")
	w.program = "strace"
	// For devtask, and not for the programs that it starts, each deletion takes 50 ms.
	c := w.start("-f", "-b", "execve", "-D", "-o", w.Path("trace"), "-e", "trace=unlinkat", "-e", "signal=none",
		"-e", "inject=unlinkat:delay_enter=50000", binary, "t", "--fresh")
	require.Eventually(t, func() bool {
		return len(w.glob("home/devtask-trees/*/.trash-*/tree")) > 0
	}, patience, time.Millisecond)
	c.signal(syscall.SIGINT).exits(130)
	require.Less(t, strings.Count(w.read(w.Path("trace")), "unlinkat("), 400)
	require.Eventually(t, func() bool { return len(w.processes()) == 0 }, patience, 5*time.Millisecond)
	w.program = binary
	w.devtask(0, "sweep")
	require.Empty(t, w.glob("home/devtask-trees/*/.trash-*"))
}

func TestARunThatWaitsForAnotherCanBeStopped(t *testing.T) {
	w := newWorld(t, "tasks: {a: hold, b: 'true'}")
	for _, flags := range [][]string{{"--in-place", "--jobs", "1"}, {}} {
		c := w.start(append(flags, "a", "b")...).await("HOLDING")
		sockets := w.glob("*/.git/devtask/live/[a-z0-9]*")
		queued := slices.IndexFunc(sockets, func(path string) bool {
			return !slices.Contains(w.storedRuns(), record.ID(filepath.Base(path)))
		})
		w.start("stop", filepath.Base(sockets[queued])).exits(0).says("b was not started")
		c.signal(syscall.SIGINT).finishes(130)
	}
}
