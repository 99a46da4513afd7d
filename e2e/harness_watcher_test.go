package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/internal/self"
	"devtask/sync/watch"
)

var allLarge = flag.Bool("all-large", false, "give every checkout a watcher and a stored status, as a large one has")

// countAsLarge gives the world's small checkout a watcher and a stored status.
func (w *world) countAsLarge() {
	w.program = crashable
	w.setenv("CRASH_ALL_LARGE=1")
}

// watchers lists those of the world's checkouts. Unlike its other processes, they have none of its variables.
func (w *world) watchers() (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if args, _ := os.ReadFile(file); strings.Contains(string(args), "\x00"+self.WatcherArg+"\x00"+w.Dir+"/") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// awaitWatched waits until the watcher vouches for a directory of a tree.
func (w *world) awaitWatched(root, dir string) {
	w.t.Helper()
	require.Eventually(w.t, func() bool {
		client := watch.NewClient(proc.NewRunner(), filepath.Join(w.checkout, ".git", "devtask"), w.checkout)
		return client.Sums(root, dir, scan.WithHardLinks)["."] != scan.UnknownSum
	}, patience, 10*time.Millisecond)
}
