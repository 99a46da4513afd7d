package apply

import (
	"io/fs"
	"os"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/preserve/apply/rewrite"
)

// Past is an apply that has not been undone.
type Past struct {
	// Note has only the run if IsPatch is set.
	Note
	Path, Stamp string
	// IsPatch is set when Path is the patch that takes it back, and not a journal.
	IsPatch bool
}

// Past lists the applies of a run, in no useful order.
func (l Ledger) Past(run string) []Past {
	entries, _ := os.ReadDir(l.Home.Path("runs", run))
	var past []Past
	for _, entry := range entries {
		path := l.Home.Path("runs", run, entry.Name())
		if stamp, ok := strings.CutPrefix(entry.Name(), appliedPrefix); ok {
			if note, err := readNote(path); err == nil {
				past = append(past, Past{Note: note, Path: path, Stamp: stamp})
			}
		}
		if rest, ok := strings.CutPrefix(entry.Name(), patchPrefix); ok && strings.HasSuffix(rest, patchSuffix) {
			stamp := strings.TrimSuffix(rest, patchSuffix)
			past = append(past, Past{Note: Note{Run: run}, Path: path, Stamp: stamp, IsPatch: true})
		}
	}
	return past
}

// UndoneSince reports whether a run was undone in a worktree later than stamp.
func (l Ledger) UndoneSince(run, worktree, stamp string) bool {
	entries, _ := os.ReadDir(l.Home.Path("runs", run))
	for _, entry := range entries {
		if at, ok := strings.CutPrefix(entry.Name(), undoPrefix); ok && at > stamp {
			note, err := readNote(l.Home.Path("runs", run, entry.Name()))
			if err == nil && note.Worktree == worktree {
				return true
			}
		}
	}
	return false
}

// Restored returns a test of whether a file is what an undo of a run has put back.
func (l Ledger) Restored(run string) func(path string, now rewrite.Identity) bool {
	entries := disk.List(l.Home.Path("runs", run))
	return func(path string, now rewrite.Identity) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
			if !strings.HasPrefix(entry.Name(), undonePrefix) {
				return false
			}
			was, err := rewrite.Identify(l.Home.Path("runs", run, entry.Name(), rewrite.Before), path)
			return err == nil && was == now
		})
	}
}
