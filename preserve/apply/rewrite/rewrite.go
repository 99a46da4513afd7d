// Package rewrite changes many files in a user's directory: all of them or none,
// whenever the process dies, and without losing what the user saves meanwhile.
// It knows nothing of git.
//
// Every new file waits in a slot, and trades places with the old one in one step.
// So no file is ever overwritten: what was displaced can be checked afterwards, and
// put back. The slots also tell how far a dead process got, since one that no longer
// holds its new file has been swapped.
//
// Files are known by their contents, and paths are relative, so a journal still
// holds after its directories were copied or moved. The caller sees to it that only one
// process works on a journal.
package rewrite

import (
	"context"
	"errors"
	"io/fs"
)

// Change is what should become of one path.
type Change struct {
	// Path is relative to the root.
	Path string
	// Expect is what must be at the path, once the plan's deletions are done.
	Expect Identity
	// Staged is the new file or symlink, which is moved away. Empty deletes the path.
	Staged string
	// Dated keeps the modification time of the file that is swapped in, also in an undo. It is for build
	// outputs, which must not look newer than they are.
	Dated bool
}

// Dir is a directory below the root.
type Dir struct {
	Path string
	// Mode is zero for the default.
	Mode fs.FileMode
}

// Plan is all that a rewrite does.
type Plan struct {
	Changes []Change
	// Make are directories to make, beside those that the new files need.
	Make []Dir
	// Drop are directories to remove if the deletions leave them empty.
	Drop []string
}

// Merger writes to out the file ours with the change from base to theirs, and
// reports whether that went without a conflict.
type Merger func(ctx context.Context, out, base, ours, theirs string) (clean bool, err error)

// Journal is one rewrite.
type Journal struct {
	// Dir is a directory for the journal alone, and Root the one to change.
	Dir, Root string
	Merge     Merger
	// Decision may be nil.
	Decision *Decision
}

// Decision is an atomic step elsewhere that belongs to a rewrite. It is made once all the files are swapped.
// The rewrite is written if it was made, and else rolled back.
type Decision struct {
	Make   func() error
	IsMade func() (bool, error)
}

// State is how a rewrite ended.
type State int

// The states of an Outcome.
const (
	// Unsettled means that the journal is still needed: Recover must be called.
	Unsettled State = iota
	// Written means that all of the plan was carried out.
	Written
	// RolledBack means that none of it was, except for Outcome.NotRolledBack.
	RolledBack
)

// Outcome is what became of a rewrite.
type Outcome struct {
	State State
	// NotRolledBack are the paths that could not be rolled back, because of a later edit.
	NotRolledBack []string
	// Keep is set when the journal's directory holds files of the user's.
	Keep bool
	// RacedWithSave is set when a save raced with a swap. One version of the file is then in Saves.
	RacedWithSave bool
}

// The directories of a journal that hold the user's files, under their own paths.
const (
	// Before has the files that were replaced or deleted.
	Before = "before"
	// Saves has what was displaced while a rewrite was being rolled back.
	Saves = "saves"
)

// ChangedError means that a path did not hold what was expected.
type ChangedError struct {
	Path string
	// Open is set when a program has the file open, and may still write to it.
	Open bool
}

func (e *ChangedError) Error() string {
	if e.Open {
		return e.Path + " is open for writing in another program"
	}
	return e.Path + " changed just now"
}

// Commit carries out a plan. On an error it rolls back what it has done. Ctx can
// only stop it before the first file is touched.
func (j Journal) Commit(ctx context.Context, plan Plan) (Outcome, error) {
	w := &writer{Journal: j}
	err := w.prepare(ctx, plan)
	ctx = context.WithoutCancel(ctx)
	if err == nil {
		err = w.forward()
	}
	outcome, endErr := w.end(ctx)
	if outcome.State == Written {
		return outcome, nil // a decision can be made and still report an error
	}
	return outcome, errors.Join(err, endErr)
}

// Recover finishes the journal of a process that died. It completes a rewrite that had begun if the files
// still allow it, and otherwise rolls it back.
func (j Journal) Recover(ctx context.Context) (Outcome, error) {
	w, err := j.load()
	if errors.Is(err, fs.ErrNotExist) {
		return Outcome{State: RolledBack}, nil
	}
	if err != nil {
		return Outcome{}, err
	}
	if w.phase.isMidway() {
		if err = w.repairSwaps(); err != nil {
			return Outcome{}, err
		}
	}
	if w.phase == swapping && w.Decision == nil && w.worthFinishing() {
		_ = w.forward() // what cannot be finished is rolled back
	}
	return w.end(context.WithoutCancel(ctx))
}
