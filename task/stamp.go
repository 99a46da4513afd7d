package task

import (
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"

	"devtask/internal/scan"
)

// Stamp is a hash of some files' stat data, for polling. Computing it reads no file and starts no process.
type Stamp uint64

func stampOf(paths ...string) Stamp {
	sum := fnv.New64a()
	for _, path := range paths {
		_, _ = fmt.Fprint(sum, scan.Lstat(path))
	}
	return Stamp(sum.Sum64())
}

// HistoryStamp changes when a run starts, ends or is dropped.
func (e *Engine) HistoryStamp() Stamp {
	return stampOf(e.Home.Path("runs"), e.Home.Path("leases"))
}

// ConfigStamp changes with the files that the tasks come from, and with HEAD.
func (e *Engine) ConfigStamp() Stamp {
	paths := []string{e.Config.Dir, e.Config.Path}
	for _, t := range e.Config.Tasks {
		paths = append(paths, filepath.Join(e.Config.Dir, t.Source))
	}
	if repo := e.Repo; repo != nil {
		paths = append(paths, filepath.Join(repo.GitDir, "HEAD"), filepath.Join(repo.GitDir, "logs", "HEAD"))
	}
	return stampOf(slices.Compact(paths)...)
}
