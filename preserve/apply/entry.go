package apply

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/preserve/apply/rewrite"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree/mirror"
)

// Entry is a pending journal.
type Entry struct {
	Note
	Dir string

	ledger Ledger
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

// ReleaseCopies lets retention drop a run even if its journals have the only copy of a file.
func ReleaseCopies(proj *project.Project, id record.ID) error {
	return proj.Home.Remove(proj.Home.Path("runs", string(id), onlyCopyName))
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
		err = mirror.CopyTree(context.WithoutCancel(ctx), e.Dir, kept)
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
