package live

import (
	"context"
	"path/filepath"
	"sync"

	"devtask/internal/scan"
	"devtask/task/project"
	"devtask/task/record"
)

// ownWrites tells what --apply wrote in a round of --watch from what the user saved.
type ownWrites struct {
	root string

	// mu is held during an apply, so that explain never sees half of one.
	mu sync.Mutex
	// expected are the files as the round found them, and as its applies left them.
	expected map[string]scan.Stat
	wrote    bool
	// saved is set when the user saved before an apply, which may have merged the save.
	saved bool
}

// recording wraps apply, to record what it writes.
func (o *ownWrites) recording(apply Applier) Applier {
	return func(ctx context.Context, proj *project.Project, run record.Run) (record.Run, []string) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.saved = o.saved || o.differs(o.expected)
		run, paths := apply(ctx, proj, run)
		for _, path := range paths {
			path = filepath.Join(o.root, path)
			o.expected[path] = scan.Lstat(path)
			o.wrote = true
		}
		return run, paths
	}
}

// explain reports whether the applies account for all that has changed, given the files
// that git sees now.
func (o *ownWrites) explain(seen map[string]scan.Stat) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.wrote && !o.saved && !o.differs(seen) && !o.differs(o.expected)
}

func (o *ownWrites) differs(files map[string]scan.Stat) bool {
	for path := range files {
		if scan.Lstat(path) != o.expected[path] {
			return true
		}
	}
	return false
}
