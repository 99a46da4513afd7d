package apply

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/preserve/apply/rewrite"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree/mirror"
)

const (
	// pendingName is the directory of unfinished journals. A file of the same name in a run's directory keeps
	// retention from dropping that run.
	pendingName = "applying"
	noteName    = "note"

	// onlyCopyName is a marker file in a journal that replaces files of which git has no copy. In a run's
	// directory it is a directory with an entry for each such journal, and retention keeps that run.
	onlyCopyName = "only-copy"

	appliedPrefix = "apply-"
	undoPrefix    = "replaced-by-undo-"
	undonePrefix  = "undone-"
	// Before there were journals, an apply left undo-STAMP.patch.
	patchPrefix, patchSuffix = "undo-", ".patch"
)

// Note says what a journal is for. It is stored with gob, so its fields keep their names.
type Note struct {
	Run string
	// Repo is the path of a task's other repository.
	Repo string
	// Root is where the checkout was. Worktree identifies it even after a move.
	Root, Worktree string
	// Undoes is the name, in the run's directory, of the apply that is being undone.
	Undoes string
	Brings applyScope
	// Taken is what a partial apply selected. It is empty for a plain apply of the whole result.
	Taken Part
	// Left are the files that a partly applied result lacks once the journal is written,
	// and LeftBefore those that it lacked until then.
	Left, LeftBefore []string
	// Snapshot and Head are the checkout's files and HEAD before an apply. Older journals lack them.
	Snapshot, Head git.Commit
	// Move is set if the journal also moves the current branch.
	Move *headMove
}

// nothingDone starts the message of a failure.
func (n Note) nothingDone() string {
	if n.Undoes != "" || n.Move != nil && n.Move.IsUndo {
		return "nothing was undone"
	}
	return "nothing was applied"
}

// Describe names the apply or the undo in a message.
func (n Note) Describe() string {
	switch {
	case n.Run == "":
		return "apply of an unknown run"
	case n.Undoes != "":
		return "undo of run " + n.Run
	}
	return "apply of run " + n.Run
}

// applyScope says which parts of a run an apply writes.
type applyScope int

// The values are stored. Journals from before there were outputs have zero.
const (
	scopeResult applyScope = iota
	scopeOutputs
	scopeBoth
)

// worktreeOf identifies a checkout among those of its repository.
func worktreeOf(repo git.Repo) string {
	name, _ := filepath.Rel(repo.Common, repo.GitDir)
	return name
}

// newStamp returns a name that sorts by time.
func newStamp() string { return strconv.FormatInt(time.Now().UnixMilli(), 36) }

// journalStore holds the journals of one repository's applies. A process holds LockFile while it works on a
// journal, so a pending journal that is found under the lock belongs to a dead process.
type journalStore struct{ Home disk.Area }

func journalsOf(proj *project.Project) journalStore { return journalStore{Home: proj.Home} }

func (s journalStore) LockFile() string { return s.Home.Path("apply.lock") }

// MayHavePending costs one stat call.
func (s journalStore) MayHavePending() bool { return disk.Exists(s.Home.Path(pendingName)) }

// Begin creates the directory of a new journal.
func (s journalStore) Begin(stamp string, note Note) (pendingJournal, error) {
	j := pendingJournal{Note: note, Dir: s.Home.Path(pendingName, stamp), store: s}
	err := os.MkdirAll(j.StagingDir(), 0o700)
	if err == nil {
		err = disk.WriteDurably(filepath.Join(j.Dir, noteName), func(w io.Writer) error {
			return gob.NewEncoder(w).Encode(note)
		})
	}
	if err == nil {
		err = os.WriteFile(j.runFile(pendingName), nil, 0o600)
	}
	if err != nil {
		return pendingJournal{}, errors.Join(err, j.Close())
	}
	return j, nil
}

// Pending lists the unfinished journals, and deletes those that have no note yet.
func (s journalStore) Pending() ([]pendingJournal, error) {
	dirs, _ := os.ReadDir(s.Home.Path(pendingName))
	var pending []pendingJournal
	var errs []error
	for _, dir := range dirs {
		j := pendingJournal{Dir: s.Home.Path(pendingName, dir.Name()), store: s}
		var err error
		j.Note, err = readNote(j.Dir)
		switch {
		case err == nil:
			pending = append(pending, j)
		case !dir.IsDir() || errors.Is(err, fs.ErrNotExist):
			errs = append(errs, s.Home.Discard(j.Dir))
		default:
			errs = append(errs, &fs.PathError{Op: "read the journal", Path: j.Dir, Err: err})
		}
	}
	_ = os.Remove(s.Home.Path(pendingName)) // if it is empty
	return pending, errors.Join(errs...)
}

func readNote(dir string) (note Note, err error) {
	err = disk.ReadGob(filepath.Join(dir, noteName), &note)
	return note, err
}

// pendingJournal is the journal of an apply or an undo that has not finished.
type pendingJournal struct {
	Note
	Dir string

	store journalStore
}

// StagingDir is where the new files are written first.
func (j pendingJournal) StagingDir() string { return filepath.Join(j.Dir, "stage") }

// Journal is the part of it that the package rewrite maintains.
func (j pendingJournal) Journal(ctx context.Context, checkout git.Repo) rewrite.Journal {
	journal := rewrite.Journal{Dir: j.Dir, Root: checkout.Root, Merge: checkout.MergeFiles}
	if j.Move != nil {
		journal.Decision = j.Move.decision(ctx, checkout, j.Describe())
	}
	return journal
}

func (j pendingJournal) runFile(name string) string { return j.store.Home.Path("runs", j.Run, name) }

// MarkOnlyCopy records that git has no full copy of the files that the journal replaces.
func (j pendingJournal) MarkOnlyCopy() error {
	return disk.WriteDurably(filepath.Join(j.Dir, onlyCopyName), func(io.Writer) error { return nil })
}

// HoldRun keeps retention from dropping the run if the finished journal has the only copy of a file.
func (j pendingJournal) HoldRun(outcome rewrite.Outcome) error {
	only := outcome.RacedWithSave || len(outcome.NotRolledBack) > 0 || disk.Exists(filepath.Join(j.Dir, onlyCopyName))
	if !only || !outcome.Keep || !disk.Exists(j.runFile("")) {
		return nil
	}
	if err := os.MkdirAll(j.runFile(onlyCopyName), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(j.runFile(onlyCopyName), filepath.Base(j.Dir)), nil, 0o600)
}

// ReleaseCopies lets retention drop a run even if its journals have the only copy of a file.
func ReleaseCopies(proj *project.Project, id record.ID) error {
	return proj.Home.Remove(proj.Home.Path("runs", string(id), onlyCopyName))
}

// Archive moves a finished journal to the run's directory and returns its new path. A journal that holds none
// of the user's files is deleted instead.
func (j pendingJournal) Archive(ctx context.Context, outcome rewrite.Outcome) (kept string, err error) {
	if !outcome.Keep {
		return "", j.Close()
	}
	prefix := appliedPrefix
	switch {
	case outcome.State != rewrite.Written:
		prefix = "taken-back-"
	case j.Undoes != "":
		prefix = undoPrefix
		err = disk.Rename(j.runFile(j.Undoes), j.runFile(undonePrefix+j.Undoes))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	kept = j.runFile(prefix + filepath.Base(j.Dir))
	if !disk.Exists(j.runFile("")) {
		kept = j.store.Home.Path(filepath.Base(kept))
	}
	if stamp, ok := strings.CutPrefix(j.Undoes, appliedPrefix); ok && outcome.State == rewrite.Written {
		_ = os.Remove(filepath.Join(j.runFile(onlyCopyName), stamp))
		_ = os.Remove(j.runFile(onlyCopyName)) // if it is empty
	}
	if err = j.store.Home.Remove(j.StagingDir()); err != nil {
		return "", err
	}
	j.releaseRun()
	err = disk.Rename(j.Dir, kept)
	if errors.Is(err, syscall.EXDEV) || errors.Is(err, fs.ErrExist) {
		err = mirror.CopyTree(context.WithoutCancel(ctx), j.Dir, kept)
	}
	if err != nil {
		return "", err
	}
	return kept, j.Close()
}

// Close deletes what is left of the journal.
func (j pendingJournal) Close() error {
	j.releaseRun()
	err := j.store.Home.Discard(j.Dir)
	_ = os.Remove(filepath.Dir(j.Dir)) // if it is empty
	return err
}

// releaseRun must come before the journal is deleted, or a kill in between would hold the run for ever.
func (j pendingJournal) releaseRun() {
	dirs, _ := os.ReadDir(filepath.Dir(j.Dir))
	for _, dir := range dirs {
		other := filepath.Join(filepath.Dir(j.Dir), dir.Name())
		if note, err := readNote(other); err == nil && other != j.Dir && note.Run == j.Run {
			return
		}
	}
	_ = os.Remove(j.runFile(pendingName))
}
