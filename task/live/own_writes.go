package live

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"devtask/internal/scan"
	"devtask/sync/watch"
	"devtask/task/project"
	"devtask/task/record"
)

// ownWrites keeps --watch from starting a round for the files that --apply wrote in the last one.
type ownWrites struct {
	root string

	// mu is held during an apply, so that explainAllChanges never sees half of one.
	mu sync.Mutex
	// found are the files as the round found them, and written those that its applies have written since.
	found   watch.Files
	written map[string]scan.Stat
	// userEdited is set when the user saved before an apply, which may have merged the save.
	userEdited bool
}

// recording wraps apply, to record what it writes.
func (o *ownWrites) recording(apply Applier) Applier {
	return func(ctx context.Context, proj *project.Project, run record.Run) (record.Run, []string) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.userEdited = o.userEdited || !o.wroteAll(o.found.Changed(ctx))
		run, paths := apply(ctx, proj, run)
		for _, path := range paths {
			path = filepath.Join(o.root, path)
			o.written[path] = scan.Lstat(path)
		}
		return run, paths
	}
}

// explainAllChanges reports whether the applies account for all that has changed, given the files
// that git sees now.
func (o *ownWrites) explainAllChanges(ctx context.Context, seen watch.Files) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.written) > 0 && !o.userEdited &&
		o.wroteAll(slices.Concat(seen.Unlike(o.found), o.found.Changed(ctx), slices.Collect(maps.Keys(o.written))))
}

// wroteAll reports whether each file is as an apply left it.
func (o *ownWrites) wroteAll(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		left, isOurs := o.written[path]
		return !isOurs || scan.Lstat(path) != left
	})
}
