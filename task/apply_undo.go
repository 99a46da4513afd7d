package task

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/apply"
	"devtask/internal/git"
	"devtask/internal/rewrite"
	"devtask/internal/text"
	"devtask/task/record"
)

// Undone is an apply that was taken back.
type Undone struct {
	Version  int       `json:"version"`
	Run      record.ID `json:"run"`
	Checkout string    `json:"checkout"`
	// Files is empty if the checkout no longer had the result.
	Files    []string `json:"files"`
	Warnings []string `json:"warnings,omitempty"`
}

// Undo takes back the latest apply of a run in this checkout; with no id, of any run,
// unless an undo came after it.
// Later edits are merged, and if one cannot be, nothing is changed.
func (e *Engine) Undo(ctx context.Context, id record.ID) (Undone, error) {
	recovered := e.RecoverApplies(ctx)
	past, run, s, err := e.lastApply(ctx, id)
	if err != nil {
		return Undone{}, err
	}
	undoneSince := func(other record.ID) bool {
		return e.ledger().UndoneSince(string(other), apply.WorktreeOf(s.repo), past.Stamp)
	}
	if id == "" && slices.ContainsFunc(e.store.IDs(), undoneSince) {
		return Undone{}, record.CodeRefused.Errorf(
			"nothing was undone, because the latest apply in this checkout is undone already. "+
				"To take back the earlier one, of %s: devtask apply --undo %s", text.Safe(run.Task), run.ID)
	}
	w, err := e.startWriting(ctx, s)
	if err != nil {
		return Undone{}, err
	}
	defer w.stop()
	if !slices.Contains(e.ledger().Past(past.Run), past) {
		return Undone{}, record.CodeRefused.Errorf("there is nothing to undo: run %s was undone just now", run.ID)
	}
	undo := w.undoJournal
	if past.IsPatch {
		undo = w.undoPatch
	}
	files, err := undo(ctx, run, past.Path)
	if err != nil {
		return Undone{}, err
	}
	return Undone{record.Version, run.ID, s.repo.Root, files, append(recovered, w.warnings...)}, nil
}

func (e *Engine) lastApply(ctx context.Context, id record.ID) (apply.Past, record.Run, *site, error) {
	ids, none := []record.ID{id}, "run "+string(id)+" is not applied in this checkout"
	if id == "" {
		ids, none = e.store.IDs(), "no run in the history is applied in this checkout"
	}
	var applies []apply.Past
	for _, id := range ids {
		applies = append(applies, e.ledger().Past(string(id))...)
	}
	slices.SortFunc(applies, func(a, b apply.Past) int { return strings.Compare(b.Stamp, a.Stamp) })
	elsewhere := ""
	for _, past := range applies {
		run, err := e.store.Load(record.ID(past.Run))
		if err != nil {
			return past, run, nil, err
		}
		s, err := e.siteAt(ctx, run.Call.Repo)
		switch {
		case err != nil:
			return past, run, nil, err
		case s.repo.Root == "":
		case past.IsPatch && run.Result != nil && run.Result.Applied, past.Worktree == apply.WorktreeOf(s.repo):
			return past, run, s, nil
		}
		if elsewhere == "" && !past.IsPatch {
			command := text.Quote("devtask", "-C", past.Root, "apply", "--undo", past.Run)
			elsewhere = ". For the apply in another: " + command
		}
	}
	return apply.Past{}, record.Run{}, nil, record.CodeRefused.Errorf("there is nothing to undo: %s%s", none, elsewhere)
}

func (w *writing) undoJournal(ctx context.Context, run record.Run, dir string) ([]string, error) {
	files := []string{}
	applied := rewrite.Journal{Dir: dir, Root: w.site.repo.Root, Merge: w.site.repo.MergeFiles}
	_, err := w.write(ctx, run, filepath.Base(dir), func(entry apply.Entry) (rewrite.Plan, error) {
		plan, conflicts, err := applied.Undo(ctx, entry.Stage())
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

// undoPatch takes back an apply of which only a patch was kept.
func (w *writing) undoPatch(ctx context.Context, run record.Run, patch string) ([]string, error) {
	checkout, snapshot, err := w.snapshot(ctx, run)
	if err != nil {
		return nil, err
	}
	to, err := checkout.Writing.Patched(ctx, snapshot, patch)
	if err != nil {
		return nil, record.CodeConflict.Errorf(
			"nothing was undone, because the way back from run %s no longer fits your files (%v). "+
				"For the parts that do: %s",
			run.ID, err, text.Quote("git", "-C", w.site.repo.Root, "apply", "--reject", "--whitespace=nowarn", patch))
	}
	edit, err := checkout.Towards(ctx, snapshot, to)
	if err != nil {
		return nil, err
	}
	if len(edit.Conflicts) > 0 {
		return nil, record.CodeConflict.Errorf(
			"nothing was undone, because these are in the way: %s. Move them, and try again", text.List(edit.Conflicts))
	}
	return git.ChangedPaths(edit.Changes), w.writeEdit(ctx, run, filepath.Base(patch), edit)
}
