package apply

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve/apply/rewrite"
	"devtask/task/project"
	"devtask/task/record"
)

// writing is the right to change a checkout, which an apply or an undo holds.
type writing struct {
	proj  *project.Project
	repo  *project.Repo
	stamp string
	// scratch is a folder that comes with the snapshot.
	scratch  string
	warnings []string
	cleanups []func()
	// written reads once what earlier applies have written.
	written func() Written
}

func ledgerOf(proj *project.Project) Ledger { return Ledger{Home: proj.Home} }

// startWriting waits for other applies, and settles those that were killed.
func startWriting(ctx context.Context, proj *project.Project, at *project.Repo) (*writing, error) {
	home, err := disk.MakeArea(at.Home())
	if err != nil {
		return nil, err
	}
	w := &writing{proj: proj, repo: at, written: sync.OnceValue(ledgerOf(proj).Written)}
	// A task's other repository has a lock of its own. One order rules out a deadlock.
	locks := []string{disk.Resolve(ledgerOf(proj).LockFile()), disk.Resolve(Ledger{Home: home}.LockFile())}
	slices.Sort(locks)
	for _, lock := range slices.Compact(locks) {
		unlock, err := disk.Lock(ctx, lock)
		if err != nil {
			w.stop()
			return nil, err
		}
		w.cleanups = append(w.cleanups, unlock)
	}
	var unsettled []string
	w.warnings, unsettled = recoverApplies(ctx, proj)
	if slices.Contains(unsettled, at.Root) {
		w.stop()
		return nil, errors.New("nothing was changed. " + strings.Join(w.warnings, " "))
	}
	w.stamp = NewStamp()
	return w, nil
}

func (w *writing) stop() {
	for _, cleanup := range slices.Backward(w.cleanups) {
		cleanup()
	}
}

func (w *writing) warn(format string, args ...any) {
	w.warnings = append(w.warnings, fmt.Sprintf(format, args...))
}

// snapshot commits the user's files, and keeps the commit with a run.
func (w *writing) snapshot(ctx context.Context, run record.Run) (Checkout, git.Commit, error) {
	source, err := w.repo.Source()
	if err != nil {
		return Checkout{}, "", err
	}
	before, err := source.Snapshot(ctx, false, git.RunRef(string(run.ID), "before-apply-"+w.stamp))
	if err != nil {
		return Checkout{}, "", err
	}
	if before.IsLarge() {
		w.warnings = append(w.warnings, before.Warnings...)
	}
	scratch, remove, err := source.Home.Scratch()
	if err != nil {
		return Checkout{}, "", err
	}
	w.cleanups = append(w.cleanups, remove)
	w.scratch = scratch
	view, err := source.OnCopyOfIndex(scratch)
	return Checkout{Reading: view, Writing: view.Guarded(source.Config, run.Call.Jailed)}, before.Commit, err
}

// planner stages new files in a journal, and says where they go.
type planner func(Entry) (rewrite.Plan, error)

// isCallersFolder reports whether the caller stands in a folder of the checkout.
func (w *writing) isCallersFolder(rel string) bool {
	dir := filepath.Join(w.repo.Root, rel)
	current, err := os.Getwd()
	return disk.Same(dir, w.proj.Dir) || err == nil && disk.Same(dir, current)
}

// write carries out a plan under a journal, and returns where that is kept.
func (w *writing) write(ctx context.Context, run record.Run, note Note, planIn planner) (kept string, err error) {
	repo, nothing := w.repo.Repo, "nothing was applied"
	if note.Undoes != "" {
		nothing = "nothing was undone"
	}
	note.Run, note.Repo = string(run.ID), run.Call.Repo
	note.Root, note.Worktree, note.Head = repo.Root, WorktreeOf(repo), w.repo.Head
	if present, loadErr := w.proj.Store.Load(run.ID); loadErr == nil && present.Result != nil {
		note.LeftBefore = present.Result.Left
	}
	entry, err := ledgerOf(w.proj).Begin(w.stamp, note)
	if err != nil {
		return "", fmt.Errorf("%s, because the way back could not be stored: %w", nothing, err)
	}
	outcome := rewrite.Outcome{State: rewrite.TakenBack}
	plan, err := planIn(entry)
	if err == nil && len(plan.Changes) == 0 {
		// After an undo the result may only be stashed, so the way back stays.
		return "", errors.Join(entry.Close(), markApplied(w.proj, note))
	}
	if err == nil {
		plan.Drop = slices.DeleteFunc(plan.Drop, w.isCallersFolder)
		outcome, err = entry.Journal(repo).Commit(ctx, plan)
	}
	if outcome.State == rewrite.Unsettled {
		return "", fmt.Errorf("%w. Nothing is lost: mend the cause, then: devtask sweep", err)
	}
	kept, notes := conclude(ctx, w.proj, entry, outcome)
	if err == nil {
		w.warnings = append(w.warnings, notes...)
		return kept, nil
	}
	code, next := record.CodeInfra, "Mend that, and try again."
	if errors.As(err, new(*rewrite.ChangedError)) {
		code, next = record.CodeConflict, "Try again once that is done."
	} else if problem, ok := errors.AsType[*record.Problem](err); ok {
		return "", problem
	}
	return "", code.Errorf("%s: %v. %s", nothing, err, strings.Join(append(notes, next), " "))
}

// conclude brings the run's record in line with a settled journal, and puts that
// away. It can be repeated, so after a failure the next command tries again.
func conclude(
	ctx context.Context, proj *project.Project, entry Entry, outcome rewrite.Outcome,
) (kept string, notes []string) {
	err := entry.Hold(outcome)
	if err == nil && outcome.State == rewrite.Written {
		err = markApplied(proj, entry.Note)
	}
	if err == nil {
		kept, err = entry.File(ctx, outcome)
	}
	if err != nil {
		kept = entry.Dir
		notes = append(notes, fmt.Sprintf(
			"The run's record could not be updated: %v. The next command tries again.", err))
	}
	if len(outcome.Stayed) > 0 {
		notes = append(notes, stayedNote(outcome, kept))
	}
	if outcome.Crossed {
		notes = append(notes, fmt.Sprintf("A file was saved just as it was replaced. Its other version is in %s.",
			text.Safe(filepath.Join(kept, rewrite.Saves))))
	}
	return kept, notes
}

// stayedNote cannot know what changed the paths: an edit, a deletion or a switch of branch.
func stayedNote(outcome rewrite.Outcome, kept string) string {
	note := fmt.Sprintf("These paths have changed since, and were left as they are now: %s.", text.List(outcome.Stayed))
	before := filepath.Join(kept, rewrite.Before)
	isKept := func(path string) bool { return disk.Exists(filepath.Join(before, path)) }
	if outcome.Keep && slices.ContainsFunc(outcome.Stayed, isKept) {
		note += fmt.Sprintf(" The files that were replaced are in %s.", text.Safe(before))
	}
	return note
}

func markApplied(proj *project.Project, note Note) error {
	id, applied := record.ID(note.Run), note.Undoes == ""
	if _, err := proj.Store.Load(id); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_, err := proj.Store.Update(id, func(run *record.Run) error {
		if run.Result != nil && note.Brings != BringsOutputs {
			run.Result.Applied = applied && len(note.Left) == 0
			run.Result.Left = note.Left
		}
		if run.Outputs != nil && note.Brings != BringsResult {
			run.Outputs.Applied = applied
		}
		if !applied {
			run.Removed, run.Replaced = nil, nil
		}
		if applied && run.Status == record.Pass {
			run.Error = nil // the refusal of --apply is overtaken
		}
		return nil
	})
	return err
}
