package watch

import (
	"maps"

	"devtask/internal/scan"
)

// Seen returns the files that a snapshot would have read at the last look, by their full paths.
func (w *Watcher) Seen() map[string]scan.Stat {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.last.files)
}
