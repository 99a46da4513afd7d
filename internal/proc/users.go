package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// UsersOf names the other processes that work in dir or have it open or mounted, sorted and each name once.
// Processes that this user may not inspect are not seen, and neither is a watcher, which only reads.
func UsersOf(dir string) []string {
	// The kernel answers with real paths.
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return namesOf(slices.DeleteFunc(usersOf(dir), func(pid int) bool {
		return pid == os.Getpid() || isWatcher(pid)
	}))
}

func liesIn(dir, path string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

func namesOf(pids []int) []string {
	var names []string
	for _, pid := range pids {
		if name := nameOf(pid); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
