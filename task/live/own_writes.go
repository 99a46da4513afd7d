package live

import (
	"context"
	"path/filepath"
	"sync"

	"devtask/internal/scan"
	"devtask/task/project"
	"devtask/task/record"
)

// ownWrites keeps --watch from starting a round for the files that --apply wrote in the last one.
type ownWrites struct {
	root string

	// mu is held during an apply, so that explainAllChanges never sees half of one.
	mu sync.Mutex
	// expected are the files as the round found them, and as its applies left them.
	expected map[string]scan.Stat
	wrote    bool
	// userEdited is set when the user saved before an apply, which may have merged the save.
	userEdited bool
}

// recording wraps apply, to record what it writes.
func (o *ownWrites) recording(apply Applier) Applier {
	return func(ctx context.Context, proj *project.Project, run record.Run) (record.Run, []string) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.userEdited = o.userEdited || o.differs(o.expected)
		run, paths := apply(ctx, proj, run)
		for _, path := range paths {
			path = filepath.Join(o.root, path)
			o.expected[path] = scan.Lstat(path)
			o.wrote = true
		}
		return run, paths
	}
}

// explainAllChanges reports whether the applies account for all that has changed, given the files
// that git sees now.
func (o *ownWrites) explainAllChanges(seen map[string]scan.Stat) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.wrote && !o.userEdited && !o.differs(seen) && !o.differs(o.expected)
}

func (o *ownWrites) differs(files map[string]scan.Stat) bool {
	for path := range files {
		if scan.Lstat(path) != o.expected[path] {
			return true
		}
	}
	return false
}
