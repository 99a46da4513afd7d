package results

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/internal/apply"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/rewrite"
	"devtask/internal/text"
	"devtask/task/internal/site"
	"devtask/task/record"
)

// ApplyLabel heads every question that comes before Apply.
const ApplyLabel = "This edits your checkout"

// Applied is described at task.Applied.
type Applied struct {
	Version  int
	Run      record.ID
	Checkout string
	Files    []string
	Snapshot git.Commit
	Undo     string
	Warnings []string
}

// CheckApply says why a run cannot be applied with this reason, if it cannot.
func CheckApply(ctx context.Context, s *site.Site, id record.ID, breakGlass string) (record.Run, error) {
	r, err := applicable(ctx, s, id, breakGlass)
	return r.Run, err
}

func applicable(ctx context.Context, s *site.Site, id record.ID, breakGlass string) (result, error) {
	r, err := resultOf(ctx, s, id)
	switch {
	case err != nil:
	case r.repo.Root == "":
		err = record.CodeUsage.Errorf(
			"a bare repository has no files to apply to; call devtask from one of its worktrees")
	case !r.Passed() && strings.TrimSpace(breakGlass) == "":
		err = record.CodeRefused.Errorf(
			"run %s holds work that did not pass, so nothing was applied. "+
				"Applying it takes --break-glass REASON, which is logged. To read it first: devtask diff %s", id, id)
	}
	return r, err
}

// Apply merges a run's result into the user's files, and leaves their index and
// branch alone. It writes all of the result or none. The caller has asked the
// user; a result that did not pass also needs a reason to break the glass.
func Apply(ctx context.Context, s *site.Site, id record.ID, breakGlass string) (Applied, error) {
	r, err := applicable(ctx, s, id, breakGlass)
	if err != nil {
		return Applied{}, err
	}
	w, err := startWriting(ctx, s, r.repo)
	if err != nil {
		return Applied{}, err
	}
	defer w.stop()
	checkout, snapshot, err := w.snapshot(ctx, r.Run)
	if err != nil {
		return Applied{}, err
	}
	edit, err := checkout.Merge(ctx, snapshot, r.Since(), r.commit)
	if err != nil {
		return Applied{}, err
	}
	if len(edit.Conflicts) > 0 {
		next := fmt.Sprintf("To read it: devtask diff %s", id)
		if r.Repeatable() {
			next = fmt.Sprintf("To run the task on your files: devtask retry %s --from work", id)
		}
		return Applied{}, record.CodeConflict.Errorf(
			"nothing was applied, because the result conflicts with your files in: %s. %s",
			text.List(edit.Conflicts), next)
	}
	done := Applied{
		Version: record.Version, Run: id, Checkout: r.repo.Root,
		Files: git.ChangedPaths(edit.Changes), Snapshot: snapshot,
	}
	if len(edit.Changes) > 0 {
		if err = logBreakGlass(s, r, breakGlass); err != nil {
			return Applied{}, err
		}
		if err = w.writeEdit(ctx, r.Run, "", edit); err != nil {
			return Applied{}, err
		}
		done.Undo = text.Quote("devtask", "-C", s.Root(), "apply", "--undo", string(id))
	} else if err = markApplied(s, id, true); err != nil {
		w.warn("The run's record could not be updated: %v.", err)
	}
	movesSubmodule := slices.ContainsFunc(edit.Changes, func(c git.Change) bool { return c.New == git.ModeGitlink })
	if len(r.Result.Extras) > 0 || movesSubmodule {
		w.warn("Submodules and nested repositories were left as they are. "+
			"For where their changes are: devtask show %s", id)
	}
	done.Warnings = w.warnings
	return done, nil
}

// writeEdit writes an edit, and warns of what only the kept files now hold.
func (w *writing) writeEdit(ctx context.Context, run record.Run, undoes string, edit apply.Edit) error {
	var hidden []string
	kept, err := w.write(ctx, run, undoes, func(entry apply.Entry) (plan rewrite.Plan, err error) {
		plan, hidden, err = edit.Stage(ctx, entry.Stage())
		if err == nil && len(hidden) > 0 {
			err = entry.NoteOnlyCopy()
		}
		return plan, err
	})
	if err == nil && len(hidden) > 0 {
		w.warn("A git filter hid part of %s, and that part is no longer in your checkout. "+
			"No commit has it, so the run is kept until you undo the apply or discard the run. The only copy is in %s",
			text.List(hidden), text.Safe(filepath.Join(kept, rewrite.Before)))
	}
	return err
}

func logBreakGlass(s *site.Site, r result, reason string) error {
	if strings.TrimSpace(reason) == "" {
		return nil
	}
	line, _ := json.Marshal(struct {
		Version  int           `json:"version"`
		Time     time.Time     `json:"time"`
		Action   string        `json:"action"`
		Run      record.ID     `json:"run"`
		Task     string        `json:"task"`
		Status   record.Status `json:"status"`
		Commit   git.Commit    `json:"commit"`
		Checkout string        `json:"checkout"`
		User     string        `json:"user,omitempty"`
		Reason   string        `json:"reason"`
	}{
		record.Version, time.Now().UTC(), "break-glass", r.ID, r.Task, r.Status, r.commit, r.repo.Root,
		s.Env.Get("USER"), reason,
	})
	if err := disk.AppendDurably(s.Home.Path("audit.jsonl"), append(line, '\n')); err != nil {
		return fmt.Errorf("nothing was applied, because the reason could not be logged: %w", err)
	}
	return nil
}
