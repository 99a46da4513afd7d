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
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve/apply/rewrite"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree/mirror"
)

// session is one apply or undo. It holds the locks that allow it to change a checkout.
type session struct {
	proj  *project.Project
	repo  *project.Repo
	stamp string
	// scratch is a temporary directory, which snapshot creates.
	scratch  string
	warnings []string
	cleanups []func()
	// written loads, once, what earlier applies have written.
	written func() writtenFiles
	// uncommittedBy is set once an undo has commits to take off the branch.
	uncommittedBy *Uncommitted
}

// beginSession waits for other applies, and recovers those that were killed.
func beginSession(ctx context.Context, proj *project.Project, at *project.Repo) (*session, error) {
	home, err := disk.MakeArea(at.Home())
	if err != nil {
		return nil, err
	}
	s := &session{proj: proj, repo: at, written: sync.OnceValue(journalsOf(proj).Written)}
	// A task's other repository has its own lock. Taking them in a fixed order avoids a deadlock.
	locks := []string{disk.Resolve(journalsOf(proj).LockFile()), disk.Resolve(journalStore{Home: home}.LockFile())}
	slices.Sort(locks)
	for _, lock := range slices.Compact(locks) {
		unlock, err := disk.Lock(ctx, lock)
		if err != nil {
			s.close()
			return nil, err
		}
		s.cleanups = append(s.cleanups, unlock)
	}
	var unsettled []string
	s.warnings, unsettled = recoverApplies(ctx, proj)
	if slices.Contains(unsettled, at.Root) {
		s.close()
		return nil, errors.New("nothing was changed. " + strings.Join(s.warnings, " "))
	}
	s.stamp = newStamp()
	return s, nil
}

func (s *session) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *session) warn(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

// snapshot commits the user's files, and pins the commit for as long as the run is kept.
func (s *session) snapshot(ctx context.Context, run record.Run) (checkoutView, git.Commit, error) {
	source, err := s.repo.Source()
	if err != nil {
		return checkoutView{}, "", err
	}
	before, err := source.Snapshot(ctx, false, git.RunRef(string(run.ID), "before-apply-"+s.stamp))
	if err != nil {
		return checkoutView{}, "", err
	}
	if before.IsLarge() {
		s.warnings = append(s.warnings, before.Warnings...)
	}
	scratch, remove, err := source.Home.Scratch()
	if err != nil {
		return checkoutView{}, "", err
	}
	s.cleanups = append(s.cleanups, remove)
	s.scratch = scratch
	// A merge needs an index only for the attributes that are not on disk.
	view := source.Repo.OnIndex(filepath.Join(scratch, "index"))
	if source.Config.IsTrue("core.sparsecheckout") {
		view, err = source.OnCopyOfIndex(scratch)
	}
	return checkoutView{
		Reading: view, Writing: view.Guarded(source.Config, run.Call.Jailed), OnCopyOfIndex: source.OnCopyOfIndex,
	}, before.Commit, err
}

// changedPaths is what an apply did to the checkout.
type changedPaths struct {
	// files are all the paths. Deleted and replaced are those that had a file before.
	files, deleted, replaced []string
}

// writeEdit writes an edit and any outputs under one journal. It warns if the journal gets the only copy of
// something.
func (s *session) writeEdit(
	ctx context.Context, run record.Run, note Note, edit checkoutEdit, outputs *outputsToApply,
) (done changedPaths, err error) {
	var hidden, uncommitted []string
	kept, err := s.write(ctx, run, note, func(journal pendingJournal) (plan rewrite.Plan, err error) {
		plan, hidden, err = edit.Stage(ctx, journal.StagingDir())
		if err == nil && len(hidden) > 0 {
			err = journal.MarkOnlyCopy()
		}
		var delivered []Output
		if err == nil && outputs != nil {
			delivered, err = outputs.Stage(ctx, edit, &plan, filepath.Join(journal.StagingDir(), "outputs"))
		}
		if err != nil {
			return plan, err
		}
		done = describePlan(plan, edit)
		// No commit has these files. Packages and build directories are left out, since they can be rebuilt.
		uncommitted = s.uncommitted(ctx, edit)
		for _, file := range delivered {
			if file.Kind == mirror.Plain {
				uncommitted = append(uncommitted, file.Path)
			}
		}
		existed := scan.SetOf(slices.Concat(done.deleted, done.replaced))
		isUsers := func(path string) bool {
			return existed[path] && s.written().By(filepath.Join(s.repo.Root, path)) == ""
		}
		if note.Undoes == "" && slices.ContainsFunc(uncommitted, isUsers) {
			err = journal.MarkReplaced()
		}
		return plan, err
	})
	written := slices.Concat(uncommitted, git.ChangedPaths(edit.Changes))
	if err == nil && note.Undoes == "" && len(written) > 0 {
		// If this fails, they count as the user's.
		_ = journalsOf(s.proj).AddWritten(s.written(), string(run.ID), s.repo.Root, written)
	}
	if err == nil && len(hidden) > 0 {
		s.warn("A git filter hid part of %s, and that part is no longer in your checkout. "+
			"No commit has it, so the run is kept until you undo the apply or discard the run. The only copy is in %s",
			text.List(hidden), text.Safe(filepath.Join(kept, rewrite.Before)))
	}
	return done, err
}

func describePlan(plan rewrite.Plan, edit checkoutEdit) (done changedPaths) {
	submodules := scan.Set{}
	for _, change := range edit.Changes {
		submodules[change.Path] = change.Old == git.ModeGitlink && change.New == git.ModeGitlink
	}
	for _, change := range plan.Changes {
		if !submodules[change.Path] {
			done.files = append(done.files, change.Path)
		}
		if change.Expect.Exists() && change.Staged == "" {
			done.deleted = append(done.deleted, change.Path)
		} else if change.Expect.Exists() {
			done.replaced = append(done.replaced, change.Path)
		}
	}
	return done
}

// uncommitted lists the files of an edit that have uncommitted changes.
func (s *session) uncommitted(ctx context.Context, edit checkoutEdit) []string {
	paths := git.ChangedPaths(edit.Changes)
	if edit.Snapshot == s.repo.Head || len(paths) == 0 {
		return nil
	}
	changes, err := s.repo.Diff(ctx, s.repo.Head.Tree(), edit.Snapshot.Tree())
	isChanged := scan.SetOf(git.ChangedPaths(changes))
	return slices.DeleteFunc(paths, func(path string) bool { return err == nil && !isChanged[path] })
}

// isWorkingDir reports whether a directory of the checkout is the one that devtask was called from.
func (s *session) isWorkingDir(rel string) bool {
	dir := filepath.Join(s.repo.Root, rel)
	current, err := os.Getwd()
	return disk.Same(dir, s.proj.Dir) || err == nil && disk.Same(dir, current)
}

// write carries out a plan under a journal, and returns where the journal is kept.
func (s *session) write(
	ctx context.Context, run record.Run, note Note, stageFiles func(pendingJournal) (rewrite.Plan, error),
) (kept string, err error) {
	repo, nothing := s.repo.Repo, note.nothingDone()
	note.Run, note.Repo = string(run.ID), run.Call.Repo
	note.Root, note.Worktree, note.Head = repo.Root, worktreeOf(repo), s.repo.Head
	if present, loadErr := s.proj.Store.Load(run.ID); loadErr == nil && present.Result != nil {
		note.LeftBefore = present.Result.Left
	}
	journal, err := journalsOf(s.proj).Begin(s.stamp, note)
	if err != nil {
		return "", fmt.Errorf("%s, because its journal could not be stored: %w", nothing, err)
	}
	outcome := rewrite.Outcome{State: rewrite.RolledBack}
	plan, err := stageFiles(journal)
	if err == nil && len(plan.Changes) == 0 && note.Move == nil {
		// Nothing to undo may mean that the result is only stashed, so the apply's journal is kept.
		return "", errors.Join(journal.Close(), markApplied(s.proj, note))
	}
	if err == nil {
		plan.Drop = slices.DeleteFunc(plan.Drop, s.isWorkingDir)
		outcome, err = journal.carryOut(ctx, repo, plan)
	}
	if outcome.State == rewrite.Unsettled {
		return "", fmt.Errorf("%w. Nothing is lost: fix the cause, then: devtask sweep", err)
	}
	kept, notes := finishJournal(ctx, s.proj, journal, outcome)
	if err == nil {
		s.warnings = append(s.warnings, notes...)
		return kept, nil
	}
	code, next := record.CodeInfra, "Fix that, and try again."
	if errors.As(err, new(*rewrite.ChangedError)) {
		code, next = record.CodeConflict, "Try again once that is done."
	} else if problem, ok := errors.AsType[*record.Problem](err); ok {
		return "", problem
	}
	return "", code.Errorf("%s: %v. %s", nothing, err, strings.Join(append(notes, next), " "))
}

// carryOut writes the files, and moves the branch and the index if the journal says so.
func (j pendingJournal) carryOut(ctx context.Context, repo git.Repo, plan rewrite.Plan) (rewrite.Outcome, error) {
	if j.Move == nil {
		return j.Journal(ctx, repo).Commit(ctx, plan)
	}
	outcome := rewrite.Outcome{State: rewrite.RolledBack}
	err := j.Move.prepareIndex(ctx, repo)
	if err == nil {
		outcome, err = j.Journal(ctx, repo).Commit(ctx, plan)
	}
	if outcome.State == rewrite.Unsettled {
		return outcome, err
	}
	if indexErr := j.Move.finishIndex(ctx, repo, outcome); indexErr != nil {
		return rewrite.Outcome{State: rewrite.Unsettled}, errors.Join(err, indexErr)
	}
	return outcome, err
}

// finishJournal updates the run's record for a journal that was written or rolled back, and archives the
// journal. It is idempotent, so after a failure the next command tries again.
func finishJournal(
	ctx context.Context, proj *project.Project, journal pendingJournal, outcome rewrite.Outcome,
) (kept string, notes []string) {
	err := journal.HoldRun(outcome)
	if err == nil && outcome.State == rewrite.Written {
		err = markApplied(proj, journal.Note)
	}
	if err == nil {
		kept, err = journal.Archive(ctx, outcome)
	}
	if err != nil {
		kept = journal.Dir
		notes = append(notes, fmt.Sprintf(
			"The run's record could not be updated: %v. The next command tries again.", err))
	}
	if len(outcome.NotRolledBack) > 0 {
		notes = append(notes, notRolledBackNote(outcome, kept))
	}
	if outcome.RacedWithSave {
		notes = append(notes, fmt.Sprintf("A file was saved just as it was replaced. Its other version is in %s.",
			text.Safe(filepath.Join(kept, rewrite.Saves))))
	}
	return kept, notes
}

// notRolledBackNote names no cause, which could be an edit, a deletion or a switch of branch.
func notRolledBackNote(outcome rewrite.Outcome, kept string) string {
	note := fmt.Sprintf("These paths have changed since, and were left as they are now: %s.",
		text.List(outcome.NotRolledBack))
	before := filepath.Join(kept, rewrite.Before)
	isKept := func(path string) bool { return disk.Exists(filepath.Join(before, path)) }
	if outcome.Keep && slices.ContainsFunc(outcome.NotRolledBack, isKept) {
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
		if run.Result != nil && note.Brings != scopeOutputs {
			run.Result.Applied = applied && len(note.Left) == 0 || !applied && note.Move != nil && note.Move.WasApplied
			run.Result.Left = note.Left
			if move := note.Move; !applied || !run.Result.Applied {
				run.Result.CommittedTo, run.Result.CommitVerifiedBy = "", ""
			} else if move != nil && len(note.Taken) == 0 {
				run.Result.CommittedTo, run.Result.CommitVerifiedBy = move.name(), record.ID(move.VerifiedBy)
			}
		}
		if run.Outputs != nil && note.Brings != scopeResult {
			run.Outputs.Applied = applied
		}
		if !applied {
			run.Removed, run.Replaced = nil, nil
		}
		if applied && run.Status == record.Pass {
			run.Error = nil // an earlier refusal by --apply no longer holds
		}
		return nil
	})
	return err
}
