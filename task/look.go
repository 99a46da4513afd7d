package task

import (
	"context"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"

	"devtask/internal/scan"
	"devtask/task/record"
	"devtask/task/results"
)

// Stamp changes when some files do. Taking one reads no file and starts no process.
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

// OwnFiles finds, for a path in a stage's output, the user's own files that it may mean. It
// returns their paths from the top of the checkout, the likeliest first.
type OwnFiles func(printed string) []string

// OwnFilesOf returns the OwnFiles of a stage, and the top of the checkout.
func (e *Engine) OwnFilesOf(ctx context.Context, run record.Run, s record.Stage) (find OwnFiles, top string) {
	return results.OwnFiles(ctx, e.Project, run, s)
}
