package apply

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/rewrite"
)

const (
	// pendingName is the folder of the journals that are not settled. A file of the
	// same name in a run's folder keeps retention from dropping that run.
	pendingName = "applying"
	noteName    = "note"

	// onlyCopyName is a file in a journal that replaces what git has no copy of. In a
	// run's folder it has a file for each such journal, and retention spares that run.
	onlyCopyName = "only-copy"

	appliedPrefix = "apply-"
	undoPrefix    = "replaced-by-undo-"
	undonePrefix  = "undone-"
	// Before there were journals, an apply left undo-STAMP.patch.
	patchPrefix, patchSuffix = "undo-", ".patch"
)

// Note says what a journal is for.
type Note struct {
	Run string
	// Repo is the path of a task's other repository.
	Repo string
	// Root is where the checkout was. Worktree names it wherever it is now.
	Root, Worktree string
	// Undoes is the name, in the run's folder, of the apply that is being taken back.
	Undoes string
	Brings Brings
	// Taken is what an apply chose, unless it simply brought the whole result.
	Taken Part
	// Left are the files that a partly applied result lacks once the journal is written,
	// and LeftBefore those that it lacked until then.
	Left, LeftBefore []string
	// Snapshot and Head are the checkout before an apply that took a part. Older journals lack them.
	Snapshot, Head git.Commit
}

// Brings says which parts of a run an apply writes.
type Brings int

// The zero value is what every apply brought before there were outputs.
const (
	BringsResult Brings = iota
	BringsOutputs
	BringsBoth
)

// WorktreeOf names a checkout among those of its repository.
func WorktreeOf(repo git.Repo) string {
	name, _ := filepath.Rel(repo.Common, repo.GitDir)
	return name
}

// NewStamp returns a name that sorts by time.
func NewStamp() string { return strconv.FormatInt(time.Now().UnixMilli(), 36) }

// Ledger holds the journals of one repository's applies. Whoever makes or settles
// one holds LockFile, so one that is found under that lock is a dead process's.
type Ledger struct{ Home disk.Area }

// LockFile is the path of the lock.
func (l Ledger) LockFile() string { return l.Home.Path("apply.lock") }

// Any reports, with one look at the disk, whether a journal may be pending.
func (l Ledger) Any() bool { return disk.Exists(l.Home.Path(pendingName)) }

// Entry is a pending journal.
type Entry struct {
	Note
	Dir string

	ledger Ledger
}

// Begin makes the folder of a new journal.
func (l Ledger) Begin(stamp string, note Note) (Entry, error) {
	e := Entry{Note: note, Dir: l.Home.Path(pendingName, stamp), ledger: l}
	err := os.MkdirAll(e.Stage(), 0o700)
	if err == nil {
		err = disk.WriteDurably(filepath.Join(e.Dir, noteName), func(w io.Writer) error {
			return gob.NewEncoder(w).Encode(note)
		})
	}
	if err == nil {
		err = os.WriteFile(e.runFile(pendingName), nil, 0o600)
	}
	if err != nil {
		return Entry{}, errors.Join(err, e.Close())
	}
	return e, nil
}

// Pending lists the journals that are not settled, and deletes those that never began.
func (l Ledger) Pending() ([]Entry, error) {
	dirs, _ := os.ReadDir(l.Home.Path(pendingName))
	var pending []Entry
	var errs []error
	for _, dir := range dirs {
		e := Entry{Dir: l.Home.Path(pendingName, dir.Name()), ledger: l}
		var err error
		e.Note, err = readNote(e.Dir)
		switch {
		case err == nil:
			pending = append(pending, e)
		case !dir.IsDir() || errors.Is(err, fs.ErrNotExist):
			errs = append(errs, l.Home.Discard(e.Dir))
		default:
			errs = append(errs, &fs.PathError{Op: "read the journal", Path: e.Dir, Err: err})
		}
	}
	_ = os.Remove(l.Home.Path(pendingName)) // if it is empty
	return pending, errors.Join(errs...)
}

// Peek lists the notes of the journals that are not settled, and changes nothing.
// One that cannot be read is zero.
func (l Ledger) Peek() []Note {
	dirs, _ := os.ReadDir(l.Home.Path(pendingName))
	var notes []Note
	for _, dir := range dirs {
		note, err := readNote(l.Home.Path(pendingName, dir.Name()))
		if dir.IsDir() && !errors.Is(err, fs.ErrNotExist) {
			notes = append(notes, note)
		}
	}
	return notes
}

func readNote(dir string) (Note, error) {
	var note Note
	data, err := os.ReadFile(filepath.Join(dir, noteName))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&note)
	}
	return note, err
}

// Stage is a folder for new files.
func (e Entry) Stage() string { return filepath.Join(e.Dir, "stage") }

// Journal is the entry's rewrite of a checkout.
func (e Entry) Journal(checkout git.Repo) rewrite.Journal {
	return rewrite.Journal{Dir: e.Dir, Root: checkout.Root, Merge: checkout.MergeFiles}
}

func (e Entry) runFile(name string) string { return e.ledger.Home.Path("runs", e.Run, name) }

// NoteOnlyCopy says that git has no full copy of the files which the journal replaces.
func (e Entry) NoteOnlyCopy() error {
	return disk.WriteDurably(filepath.Join(e.Dir, onlyCopyName), func(io.Writer) error { return nil })
}

// Hold keeps the run from retention if the settled journal has the only copy of a file.
func (e Entry) Hold(outcome rewrite.Outcome) error {
	only := outcome.Crossed || len(outcome.Stayed) > 0 || disk.Exists(filepath.Join(e.Dir, onlyCopyName))
	if !only || !outcome.Keep || !disk.Exists(e.runFile("")) {
		return nil
	}
	if err := os.MkdirAll(e.runFile(onlyCopyName), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(e.runFile(onlyCopyName), filepath.Base(e.Dir)), nil, 0o600)
}

// Release ends every Hold on a run.
func (l Ledger) Release(run string) error {
	return l.Home.Remove(l.Home.Path("runs", run, onlyCopyName))
}

// File puts a settled journal away: into the run's folder, whose path it returns, if
// it holds files of the user's.
func (e Entry) File(ctx context.Context, outcome rewrite.Outcome) (kept string, err error) {
	if !outcome.Keep {
		return "", e.Close()
	}
	prefix := appliedPrefix
	switch {
	case outcome.State != rewrite.Written:
		prefix = "taken-back-"
	case e.Undoes != "":
		prefix = undoPrefix
		err = disk.Rename(e.runFile(e.Undoes), e.runFile(undonePrefix+e.Undoes))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	kept = e.runFile(prefix + filepath.Base(e.Dir))
	if !disk.Exists(e.runFile("")) {
		kept = e.ledger.Home.Path(filepath.Base(kept))
	}
	if stamp, ok := strings.CutPrefix(e.Undoes, appliedPrefix); ok && outcome.State == rewrite.Written {
		_ = os.Remove(filepath.Join(e.runFile(onlyCopyName), stamp))
		_ = os.Remove(e.runFile(onlyCopyName)) // if it is empty
	}
	if err = e.ledger.Home.Remove(e.Stage()); err != nil {
		return "", err
	}
	e.releaseRun()
	err = disk.Rename(e.Dir, kept)
	if errors.Is(err, syscall.EXDEV) || errors.Is(err, fs.ErrExist) {
		err = disk.CopyTree(context.WithoutCancel(ctx), e.Dir, kept, nil)
	}
	if err != nil {
		return "", err
	}
	return kept, e.Close()
}

// Close deletes what is left of the journal.
func (e Entry) Close() error {
	e.releaseRun()
	err := e.ledger.Home.Discard(e.Dir)
	_ = os.Remove(filepath.Dir(e.Dir)) // if it is empty
	return err
}

// releaseRun comes before the journal goes, or a kill would hold the run for ever.
func (e Entry) releaseRun() {
	dirs, _ := os.ReadDir(filepath.Dir(e.Dir))
	for _, dir := range dirs {
		other := filepath.Join(filepath.Dir(e.Dir), dir.Name())
		if note, err := readNote(other); err == nil && other != e.Dir && note.Run == e.Run {
			return
		}
	}
	_ = os.Remove(e.runFile(pendingName))
}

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
