package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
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

// isWatched reports whether the watcher vouches for a directory of a tree.
func (w *world) isWatched(root, dir string) bool {
	client := watch.NewClient(proc.NewRunner(), filepath.Join(w.checkout, ".git", "devtask"), w.checkout)
	return client.Sums(root, dir, scan.WithHardLinks)["."] != scan.UnknownSum
}

// runUntilWatched repeats a run in a mirror until the watcher knows some directories there and in the checkout. On
// a busy machine a run may give up on the watcher before it has named them.
func (w *world) runUntilWatched(dirs ...string) {
	w.t.Helper()
	for deadline, isKnown := time.Now().Add(patience), false; !isKnown; {
		require.True(w.t, time.Now().Before(deadline), "the watcher never knew %v", dirs)
		w.mirrored("true")
		isKnown = !slices.ContainsFunc(dirs, func(dir string) bool {
			return !w.isWatched(w.checkout, dir) || !w.isWatched(w.glob(cachedTrees)[0]+"/tree", dir)
		})
	}
}
