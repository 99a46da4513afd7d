package apply

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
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
	// Snapshot and Head are the checkout's files and HEAD before an apply. Older journals lack them.
	Snapshot, Head git.Commit
}

// What names the apply or the undo that a journal is of.
func (n Note) What() string {
	switch {
	case n.Run == "":
		return "apply of an unknown run"
	case n.Undoes != "":
		return "undo of run " + n.Run
	}
	return "apply of run " + n.Run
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

func readNote(dir string) (Note, error) {
	var note Note
	data, err := os.ReadFile(filepath.Join(dir, noteName))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&note)
	}
	return note, err
}
