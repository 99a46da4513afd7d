package sync

import (
	"runtime"
	"slices"
	stdsync "sync"
	"time"

	"devtask/internal/git"
	"devtask/internal/scan"
)

// changedWithinASecond lists the entries whose files have other times than the index has, by less
// than git compares.
func changedWithinASecond(root string, entries []git.IndexEntry) []git.IndexEntry {
	const second = int64(time.Second)
	isMissed := func(e git.IndexEntry) bool {
		// Some programs that write the index store no fractions.
		if e.Hidden || e.Mode == git.ModeGitlink || e.CTime%second == 0 {
			return false
		}
		now := scan.Lstat(root + "/" + e.Path)
		return now.CTime/second == e.CTime/second && now.CTime != e.CTime
	}
	var mu stdsync.Mutex
	var group stdsync.WaitGroup
	var missed []git.IndexEntry
	for part := range slices.Chunk(entries, max(1024, len(entries)/runtime.NumCPU()+1)) {
		group.Go(func() {
			for _, entry := range part {
				if isMissed(entry) {
					mu.Lock()
					missed = append(missed, entry)
					mu.Unlock()
				}
			}
		})
	}
	group.Wait()
	return missed
}

// addMissed makes a status name those entries as changed, and returns the ones that it lacked.
func addMissed(missed []git.IndexEntry, status []git.Dirty) ([]git.IndexEntry, []git.Dirty) {
	if len(missed) == 0 {
		return nil, status
	}
	known := scan.Set{}
	for _, d := range status {
		known[d.Path] = known[d.Path] || d.Unstaged
	}
	missed = slices.DeleteFunc(missed, func(e git.IndexEntry) bool { return known[e.Path] })
	for _, entry := range missed {
		status = append(status, git.Dirty{Path: entry.Path, Unstaged: true})
	}
	return missed, status
}
