package apply

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/preserve/apply/rewrite"
)

// appliedJournal is the journal of an apply that has not been undone.
type appliedJournal struct {
	// Note has only the run if IsPatch is set.
	Note
	Path, Stamp string
	// IsPatch is set when Path is a reverse patch, as early releases stored, and not a journal.
	IsPatch bool
}

// Applied lists a run's applies that have not been undone, latest first.
func (s journalStore) Applied(run string) []appliedJournal {
	entries, _ := os.ReadDir(s.Home.Path("runs", run))
	var past []appliedJournal
	for _, entry := range entries {
		path := s.Home.Path("runs", run, entry.Name())
		if stamp, ok := strings.CutPrefix(entry.Name(), appliedPrefix); ok {
			if note, err := readNote(path); err == nil {
				past = append(past, appliedJournal{Note: note, Path: path, Stamp: stamp})
			}
		}
		if rest, ok := strings.CutPrefix(entry.Name(), patchPrefix); ok && strings.HasSuffix(rest, patchSuffix) {
			stamp := strings.TrimSuffix(rest, patchSuffix)
			past = append(past, appliedJournal{Note: Note{Run: run}, Path: path, Stamp: stamp, IsPatch: true})
		}
	}
	slices.SortFunc(past, latestFirst)
	return past
}

// UndoneSince reports whether a run was undone in a worktree later than stamp.
func (s journalStore) UndoneSince(run, worktree, stamp string) bool {
	entries, _ := os.ReadDir(s.Home.Path("runs", run))
	for _, entry := range entries {
		if at, ok := strings.CutPrefix(entry.Name(), undoPrefix); ok && at > stamp {
			note, err := readNote(s.Home.Path("runs", run, entry.Name()))
			if err == nil && note.Worktree == worktree {
				return true
			}
		}
	}
	return false
}

// Restored returns a function that reports whether a file is what an undo of this run restored.
func (s journalStore) Restored(run string) func(path string, now rewrite.Identity) bool {
	entries := disk.List(s.Home.Path("runs", run))
	return func(path string, now rewrite.Identity) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
			if !strings.HasPrefix(entry.Name(), undonePrefix) {
				return false
			}
			was, err := rewrite.Identify(s.Home.Path("runs", run, entry.Name(), rewrite.Before), path)
			return err == nil && was == now
		})
	}
}

// The first is in devtask's directory of a repository, and the second in a run's directory.
const (
	writtenName  = "applied-files"
	replacedName = "replaced-files"
)

// writtenFiles records the files that applies wrote, by absolute path. A file that is unchanged since then
// belongs to that run, and is not the user's work.
type writtenFiles map[string]writtenFile

type writtenFile struct {
	Run  string
	Stat scan.Stat
}

// Written needs the lock. If the list cannot be read, every file counts as the user's.
func (s journalStore) Written() writtenFiles {
	written := writtenFiles{}
	_ = disk.ReadGob(s.Home.Path(writtenName), &written)
	return written
}

// By returns the run whose apply wrote a file, if the file is unchanged since.
func (w writtenFiles) By(path string) (run string) {
	if file, isKnown := w[path]; isKnown && file.Stat == scan.Lstat(path) {
		return file.Run
	}
	return ""
}

// AddWritten records the files that an apply has just written.
func (s journalStore) AddWritten(written writtenFiles, run, root string, paths []string) error {
	const mostUnchecked = 10_000
	if len(written) > mostUnchecked {
		maps.DeleteFunc(written, func(path string, _ writtenFile) bool { return written.By(path) == "" })
	}
	for _, rel := range paths {
		path := filepath.Join(root, rel)
		written[path] = writtenFile{Run: run, Stat: scan.Lstat(path)}
	}
	return disk.WriteGob(s.Home.Path(writtenName), written)
}

// MarkReplaced tells retention that the journal is about to get the only copy of one of the user's files.
func (j pendingJournal) MarkReplaced() error { return disk.Write(j.runFile(replacedName), nil) }
