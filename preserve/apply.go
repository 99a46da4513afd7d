package preserve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"devtask/internal/apply"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/rewrite"
)

// Merge is a result merged with a snapshot of the user's files, ready to write.
type Merge struct {
	// Conflicts are the paths in the way. With any, nothing can be written.
	Conflicts []string
	Changes   []git.Change

	view git.Repo
	edit apply.Edit
}

// PrepareMerge merges the change from base to result into snapshot. View is the
// user's checkout with an index of ours.
func PrepareMerge(ctx context.Context, view git.Repo, snapshot, base, result git.Commit) (Merge, error) {
	edit, err := apply.Checkout{Reading: view, Writing: view}.Merge(ctx, snapshot, base, result)
	return Merge{Conflicts: edit.Conflicts, Changes: edit.Changes, view: view, edit: edit}, err
}

// WriteUndo writes the patch that takes the merge back.
func (m Merge) WriteUndo(ctx context.Context, file string) error {
	return disk.WriteDurably(file, func(w io.Writer) error {
		return m.view.WriteDiff(ctx, w, m.edit.To, m.edit.Snapshot.Tree(), git.Patch)
	})
}

// Write changes the user's files: all of them, or none. The files that it replaces
// are kept for a day. An apply that belongs to a run keeps them with the run, and
// is recovered after a kill; for that, call the engine.
func (m Merge) Write(ctx context.Context) error {
	if len(m.Conflicts) > 0 {
		return errors.New("a merge with conflicts cannot be written")
	}
	home, err := disk.MakeArea(m.view.Home())
	if err != nil {
		return err
	}
	dir, remove, err := home.Scratch()
	if err != nil {
		return err
	}
	plan, _, err := m.edit.Stage(ctx, filepath.Join(dir, "stage"))
	if err != nil {
		remove()
		return err
	}
	outcome, err := rewrite.Journal{Dir: dir, Root: m.view.Root, Merge: m.view.MergeFiles}.Commit(ctx, plan)
	if outcome.State == rewrite.TakenBack && !outcome.Keep {
		remove()
	} else if err != nil {
		err = fmt.Errorf("%w. The files that were replaced are in %s", err, dir)
	}
	return err
}
