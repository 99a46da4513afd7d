package apply

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve/apply/rewrite"
	"devtask/task/project"
	"devtask/task/record"
)

// UndoReport says what an undo did. Its JSON is what the command prints.
type UndoReport struct {
	Version  int       `json:"version"`
	Run      record.ID `json:"run"`
	Checkout string    `json:"checkout"`
	// Files is empty if the checkout no longer had the result.
	Files    []string `json:"files"`
	Warnings []string `json:"warnings,omitempty"`
	// Outputs is set when the apply included outputs.
	Outputs bool `json:"outputs,omitempty"`
	// Earlier counts the run's earlier partial applies that remain in this checkout.
	Earlier int `json:"earlier,omitempty"`
	// Uncommitted is set if the apply's commits were taken off the branch.
	Uncommitted *Uncommitted `json:"uncommitted,omitempty"`
}

// Uncommitted says how an undo moved the current branch.
type Uncommitted struct {
	// Branch is empty if HEAD is detached.
	Branch  string     `json:"branch,omitempty"`
	Before  git.Commit `json:"before"`
	After   git.Commit `json:"after"`
	Commits int        `json:"commits"`
}

// Undo undoes a run's latest apply in this checkout. With no id it undoes the latest apply of any run, unless
// an undo came after that. Later edits are kept, and if one conflicts, nothing is changed.
func Undo(ctx context.Context, proj *project.Project, id record.ID) (UndoReport, error) {
	recovered := Recover(ctx, proj)
	past, run, at, err := lastApply(ctx, proj, id)
	if err != nil {
		return UndoReport{}, err
	}
	undoneSince := func(other record.ID) bool {
		return journalsOf(proj).UndoneSince(string(other), worktreeOf(at.Repo), past.Stamp)
	}
	if id == "" && slices.ContainsFunc(proj.Store.IDs(), undoneSince) {
		return UndoReport{}, record.CodeRefused.Errorf(
			"nothing was undone, because the latest apply in this checkout is undone already. "+
				"To undo the earlier one, of %s: devtask apply --undo %s", text.Safe(run.Task), run.ID)
	}
	s, err := beginSession(ctx, proj, at)
	if err != nil {
		return UndoReport{}, err
	}
	defer s.close()
	if !disk.Exists(past.Path) {
		return UndoReport{}, record.CodeRefused.Errorf("there is nothing to undo: run %s was undone just now", run.ID)
	}
	undo := s.undoJournal
	if past.IsPatch {
		undo = s.undoPatch
	}
	files, err := undo(ctx, run, past)
	earlier := partsBefore(proj, past)
	// If the user has already reverted a part by hand, go on to the one before it.
	for ; err == nil && len(files) == 0 && s.uncommittedBy == nil && len(earlier) > 0; earlier = earlier[1:] {
		past = earlier[0]
		files, err = s.undoJournal(ctx, run, past)
	}
	if err != nil {
		return UndoReport{}, err
	}
	return UndoReport{
		Version: record.Version, Run: run.ID, Checkout: at.Root, Files: files,
		Warnings: append(recovered, s.warnings...), Outputs: past.Brings != scopeResult,
		Earlier: len(earlier), Uncommitted: s.uncommittedBy,
	}, nil
}

// partsBefore lists the earlier partial applies of the same run in the same checkout, latest first.
func partsBefore(proj *project.Project, latest appliedJournal) []appliedJournal {
	return slices.DeleteFunc(journalsOf(proj).Applied(latest.Run), func(past appliedJournal) bool {
		return past.Worktree != latest.Worktree || past.Stamp >= latest.Stamp || len(past.Taken) == 0
	})
}

func latestFirst(a, b appliedJournal) int { return strings.Compare(b.Stamp, a.Stamp) }

func lastApply(
	ctx context.Context, proj *project.Project, id record.ID,
) (appliedJournal, record.Run, *project.Repo, error) {
	ids, none := []record.ID{id}, "run "+string(id)+" is not applied in this checkout"
	if id == "" {
		ids, none = proj.Store.IDs(), "no run in the history is applied in this checkout"
	}
	var applies []appliedJournal
	for _, id := range ids {
		applies = append(applies, journalsOf(proj).Applied(string(id))...)
	}
	slices.SortFunc(applies, latestFirst)
	elsewhere := ""
	for _, past := range applies {
		run, err := proj.Store.Load(record.ID(past.Run))
		if err != nil {
			return past, run, nil, err
		}
		at, err := proj.RepoAt(ctx, run.Call.Repo)
		switch {
		case err != nil:
			return past, run, nil, err
		case at.Root == "":
		case past.IsPatch && run.Result != nil && run.Result.Applied, past.Worktree == worktreeOf(at.Repo):
			return past, run, at, nil
		}
		if elsewhere == "" && !past.IsPatch {
			command := text.Quote("devtask", "-C", past.Root, "apply", "--undo", past.Run)
			elsewhere = ". For the apply in another: " + command
		}
	}
	return appliedJournal{}, record.Run{}, nil,
		record.CodeRefused.Errorf("there is nothing to undo: %s%s", none, elsewhere)
}

func (s *session) undoJournal(ctx context.Context, run record.Run, past appliedJournal) ([]string, error) {
	files, dir := []string{}, past.Path
	applied := rewrite.Journal{Dir: dir, Root: s.repo.Root, Merge: s.repo.MergeFiles}
	note := Note{Brings: past.Brings, Undoes: filepath.Base(dir), Left: past.LeftBefore}
	if past.Move != nil {
		back, err := past.Move.reversal(ctx, s.repo.Repo)
		if err != nil {
			return nil, err
		}
		if note.Move = back; back != nil {
			s.uncommittedBy = &Uncommitted{
				Branch: back.branch(), Before: back.From, After: back.To, Commits: back.Commits,
			}
		}
	}
	_, err := s.write(ctx, run, note, func(journal pendingJournal) (rewrite.Plan, error) {
		plan, conflicts, err := applied.Undo(ctx, journal.StagingDir())
		if len(conflicts) > 0 {
			return plan, record.CodeConflict.Errorf(
				"nothing was undone, because your later edits conflict with it in: %s. "+
					"The files as they were are in %s",
				text.List(conflicts), filepath.Join(dir, rewrite.Before))
		}
		for _, change := range plan.Changes {
			files = append(files, change.Path)
		}
		return plan, err
	})
	return files, err
}

// undoPatch undoes an apply of an early release, which stored only a reverse patch.
func (s *session) undoPatch(ctx context.Context, run record.Run, past appliedJournal) ([]string, error) {
	patch := past.Path
	checkout, snapshot, err := s.snapshot(ctx, run)
	if err != nil {
		return nil, err
	}
	to, err := checkout.Writing.Patched(ctx, snapshot, patch)
	if err != nil {
		return nil, record.CodeConflict.Errorf(
			"nothing was undone, because the reverse patch of run %s no longer fits your files (%v). "+
				"For the parts that do: %s",
			run.ID, err, text.Quote("git", "-C", s.repo.Root, "apply", "--reject", "--whitespace=nowarn", patch))
	}
	edit, err := checkout.EditTo(ctx, snapshot, to)
	if err != nil {
		return nil, err
	}
	if len(edit.Conflicts) > 0 {
		return nil, record.CodeConflict.Errorf(
			"nothing was undone, because these are in the way: %s. Move them, and try again", text.List(edit.Conflicts))
	}
	done, err := s.writeEdit(ctx, run, Note{Undoes: filepath.Base(patch)}, edit, nil)
	return done.files, err
}
