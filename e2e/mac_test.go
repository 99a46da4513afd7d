package e2e

import (
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// hideMarks stands in for macOS, where a child's mark cannot be read. Without room
// in the limit only the variable carries it, and the tasks below unset that.
func (w *world) hideMarks() {
	if runtime.GOOS == "linux" {
		w.program = w.Path("bin/markless")
		w.Write(w.program, "#!/usr/bin/env bash\nulimit -x 1000\nexec devtask \"$@\"\n")
	}
}

func TestAChildWithoutAMarkIsStopped(t *testing.T) {
	t.Parallel()
	const start = `sh -c 'touch "$0"; exec sleep 999' "$SANDBOX/up" & until test -e "$SANDBOX/up"; do :; done`
	for name, script := range map[string]string{
		"in the stage's group":  start,
		"in a group of its own": "set -m; " + start,
		"in a session of its own": `perl -MPOSIX -e 'fork and wait, exit; setsid;
			open F, ">$ENV{SANDBOX}/up"; sleep 999' &
			until test -e "$SANDBOX/up"; do :; done`,
	} {
		t.Run(name, func(t *testing.T) {
			needs(t, "perl")
			w := newWorld(t, "")
			w.hideMarks()
			w.script(0, "unset DEVTASK_FAMILY; "+script)
		})
	}
}

func TestASweepStopsChildrenWithoutAMark(t *testing.T) {
	w := newWorld(t, `tasks: {t: [env -u DEVTASK_FAMILY sleep 999 &, touch x; exec env -u DEVTASK_FAMILY hold]}`)
	w.hideMarks()
	w.start("t").await("HOLDING").signal(syscall.SIGKILL).exits(-1)
	require.Len(t, w.processes(), 2)
	w.devtask(0, "sweep").says("saved 1 file")
}

func TestAnOrphanIsKnownAfterTheHostsNameHasChanged(t *testing.T) {
	w := newWorld(t, holdingTask)
	w.orphan("t")
	w.editLease(func(lease string) string {
		return regexp.MustCompile(`"host":"[^"]*"`).ReplaceAllString(lease, `"host":"on another network"`)
	})
	w.devtask(0, "sweep").says("saved 1 file")
}

func TestWhatTheFinderLeavesInOurFoldersIsPassedOver(t *testing.T) {
	w := newWorld(t, "worktree_dir: ../trees\nkeep_runs: 1")
	w.Write(w.checkout+"/.git/devtask/.DS_Store", "")
	w.script(0, "true")
	w.Sh(w.Dir, `find trees */.git/devtask -maxdepth 3 -type d -exec sh -c 'touch "$0/.DS_Store" "$0/._x.json"' {} \;`)
	c := w.start("exec", "--json", "true").exits(0)
	require.Empty(t, messages(c.record()))
	require.NotContains(t, c.output(), "devtask:")
	w.start("sweep").exits(0).says("Nothing to sweep")
	w.start("doctor").exits(0)
	require.Empty(t, w.start("runs").exits(0).stderr.String())
}

func TestLoaderVariablesReachAStageThroughAShellThatClearsThem(t *testing.T) {
	bash, err := exec.LookPath("bash")
	require.NoError(t, err)
	w := newWorld(t, `tasks: {t: {env: {DYLD_OWN: own}, run: 'env | grep ^DYLD_; echo "in $PWD"'}}`)
	w.Write(w.Path("bin/bash"), "#!"+bash+"\nunset ${!DYLD_*}\nexec "+bash+` "$@"`)
	const odd = `it's "$(exit 1)" \ !`
	w.setenv("DYLD_LIBRARY_PATH="+w.checkout+"/sub", "DYLD_ODD="+odd, "DYLD_EMPTY=")
	printed := w.run(0, "t").Stages[0].Stdout
	_, tree, _ := strings.Cut(strings.TrimSpace(printed), "\nin ")
	require.ElementsMatch(t,
		[]string{"DYLD_LIBRARY_PATH=" + tree + "/sub", "DYLD_ODD=" + odd, "DYLD_EMPTY=", "DYLD_OWN=own", "in " + tree},
		strings.Split(strings.TrimSpace(printed), "\n"))
}

// On macOS that would discard the output that is still unread.
func TestNoModesAreSetOnATerminalsMaster(t *testing.T) {
	linuxOnly(t)
	needs(t, "strace", "make")
	w := newWorld(t, "")
	w.makeTask("seq 3000000")
	w.program = "strace"
	w.start("-f", "-y", "-o", w.Path("trace"), "-e", "trace=ioctl", "-e", "signal=none", binary, "-d", "t").exits(0)
	changes := regexp.MustCompile(`<(/dev/[^>]*)>, [^,]*TCSETS`).FindAllStringSubmatch(w.read(w.Path("trace")), -1)
	require.Len(t, changes, 2, "one at the start, and one for bulk output")
	for _, change := range changes {
		require.NotContains(t, change[1], "ptmx")
	}
}
