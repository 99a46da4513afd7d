package git

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"devtask/internal/disk"
)

// RemoveDeadLocks deletes the lock files that a killed git left among our own refs
// in folder. A live git holds such a lock for milliseconds.
func (r Repo) RemoveDeadLocks(folder Ref) {
	dir := filepath.Join(r.Common, string(folder))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasSuffix(entry.Name(), ".lock") && time.Since(info.ModTime()) > time.Minute {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// BreakLocks is RemoveDeadLocks for the refs of a run whose owner has just died. It gives a
// git that is still ending a moment to do so.
func (r Repo) BreakLocks(folder Ref) {
	const patience = time.Second
	dir, started := filepath.Join(r.Common, string(folder)), time.Now()
	for _, entry := range disk.List(dir) {
		lock := filepath.Join(dir, entry.Name())
		if !strings.HasSuffix(lock, ".lock") {
			continue
		}
		for disk.Exists(lock) && time.Since(started) < patience {
			time.Sleep(10 * time.Millisecond)
		}
		_ = os.Remove(lock)
	}
}
