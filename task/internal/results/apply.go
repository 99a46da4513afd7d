package results

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/rewrite"
	"devtask/internal/text"
	"devtask/preserve/apply"
	"devtask/task/internal/site"
	"devtask/task/record"
	"devtask/worktree/mirror"
)

// ApplyLabel heads every question that comes before Apply.
const ApplyLabel = "This edits your checkout"

// Applied is described at task.Applied.
type Applied struct {
	Version                  int
	Run                      record.ID
	Checkout                 string
	Files                    []string
	Snapshot                 git.Commit
	Undo                     string
	Warnings                 []string
	Removed                  *record.Deletions
	Conflicts, Skipped, Left []string
	Reworked                 []string
}

// Wanted says what to apply.
type Wanted struct {
	Run record.ID
	// BreakGlass is the reason for applying work that did not pass.
	BreakGlass string
	// Outputs brings the run's outputs too.
	Outputs bool
	// These are described at task.Selection.
	Only, Files []string
	Hunks       map[string][]int
	Conflicts   bool
}

// CheckApply says why a run cannot be applied, if it cannot.
func CheckApply(ctx context.Context, s *site.Site, wanted Wanted) (record.Run, error) {
	r, err := applicable(ctx, s, wanted)
	return r.Run, err
}

func applicable(ctx context.Context, s *site.Site, wanted Wanted) (result, error) {
	id := wanted.Run
	r, err := resultOf(ctx, s, id)
	if changedNothing(err) && r.Outputs != nil {
		err = record.CodeRefused.Errorf(
			"run %s of %s changed only ignored files; to bring those home: devtask apply %[1]s --outputs", id, r.Task)
		if wanted.Outputs {
			r, err = withoutResult(ctx, s, r.Run)
		}
	}
	switch {
	case changedNothing(err) && wanted.Outputs && r.Status == record.Pass && r.Base != nil:
		err = record.CodeRefused.Errorf(
			"run %s of %s changed nothing that can be brought home. %s", id, r.Task, whatStaysBehind(r.Base))
	case err != nil:
	case r.repo.Root == "":
		err = record.CodeUsage.Errorf(
			"a bare repository has no files to apply to; call devtask from one of its worktrees")
	case !r.Passed() && strings.TrimSpace(wanted.BreakGlass) == "":
		err = record.CodeRefused.Errorf(
			"run %s holds work that did not pass, so nothing was applied. "+
				"Applying it takes --break-glass REASON, which is logged. To read it first: devtask diff %s", id, id)
	}
	return r, err
}

// Apply merges a run's result into the user's files, and leaves their index and
// branch alone. It writes all of the result or none. The caller has asked the
// user; a result that did not pass also needs a reason to break the glass.
func Apply(ctx context.Context, s *site.Site, wanted Wanted) (Applied, error) {
	r, err := applicable(ctx, s, wanted)
	if err != nil {
		return Applied{}, err
	}
	var outputs *apply.Delivery
	if wanted.Outputs && r.Outputs != nil {
		outputs, err = deliveryOf(s, r)
		if err != nil {
			return Applied{}, err
		}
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
	taking, err := w.take(ctx, checkout, snapshot, r, wanted)
	if err != nil {
		return Applied{}, err
	}
	edit := taking.Edit
	lacking := w.warnOfEarlierRuns(ctx, r, checkout.Writing, snapshot)
	if len(edit.Conflicts) > 0 {
		return Applied{}, conflict(r.Run, edit.Conflicts, wanted, lacking)
	}
	done := Applied{
		Version: record.Version, Run: r.ID, Checkout: r.repo.Root, Snapshot: snapshot,
		Conflicts: taking.Marked, Skipped: taking.Skipped, Left: taking.Left, Reworked: taking.Reworked,
	}
	if done.Files, err = w.bring(ctx, r, taking, outputs, wanted.BreakGlass); err != nil {
		return Applied{}, err
	}
	if len(done.Files) > 0 {
		done.Undo = text.Quote("devtask", "-C", s.Root(), "apply", "--undo", string(r.ID))
		done.Removed = removed(done, edit, outputs)
	}
	movesSubmodule := slices.ContainsFunc(edit.Changes, func(c git.Change) bool { return c.New == git.ModeGitlink })
	if r.Result != nil && len(r.Result.Extras) > 0 || movesSubmodule {
		w.warn("Submodules and nested repositories were left as they are. "+
			"For where their changes are: devtask show %s", r.ID)
	}
	if wanted.Outputs && r.Status != record.Pass {
		w.warn("Only a pass has outputs, so none were applied.")
	}
	done.Warnings = w.warnings
	return done, nil
}

// conflict words a refusal. Lacking are the warnings that may be its cause.
func conflict(run record.Run, paths []string, wanted Wanted, lacking []string) error {
	lines := slices.Clone(lacking)
	if !wanted.Conflicts {
		lines = append(lines, "To write conflict markers, add --conflicts")
	}
	lines = append(lines, "To take a part, add --only GLOB or --patch")
	if run.Repeatable() {
		lines = append(lines, fmt.Sprintf("To run the task on your files: devtask retry %s --from work", run.ID))
	} else {
		lines = append(lines, fmt.Sprintf("To read it: devtask diff %s", run.ID))
	}
	return record.CodeConflict.Errorf("nothing was applied, because the result conflicts with your files in: %s.\n  %s",
		text.List(paths), strings.Join(lines, "\n  "))
}

// bring writes what the checkout lacks of a result and of its outputs, which may be nil.
func (w *writing) bring(
	ctx context.Context, r result, taking apply.Taking, outputs *apply.Delivery, breakGlass string,
) (files []string, err error) {
	edit := taking.Edit
	why := purpose{brings: apply.BringsResult, taken: taking.Taken, left: taking.Left, snapshot: edit.Snapshot}
	if len(edit.Changes) > 0 {
		if err = logBreakGlass(w.site, r, breakGlass); err != nil {
			return nil, err
		}
		if outputs != nil {
			why.brings = apply.BringsBoth
		}
		return w.writeEdit(ctx, r.Run, why, edit, outputs)
	}
	files = []string{} // a list in JSON, and not null
	if outputs != nil {
		if files, err = w.writeEdit(ctx, r.Run, purpose{brings: apply.BringsOutputs}, edit, outputs); err != nil {
			return nil, err
		}
	}
	if len(taking.Taken) == 0 && len(taking.Skipped) > 0 {
		return files, nil // nothing of the result was taken
	}
	if err = markApplied(w.site, r.ID, why); err != nil {
		w.warn("The run's record could not be updated: %v.", err)
	}
	return files, nil
}

// writeEdit writes an edit and any outputs under one journal, and returns their paths. It
// warns of what only the kept files now hold.
func (w *writing) writeEdit(
	ctx context.Context, run record.Run, why purpose, edit apply.Edit, outputs *apply.Delivery,
) ([]string, error) {
	var hidden, delivered []string
	kept, err := w.write(ctx, run, why, func(entry apply.Entry) (plan rewrite.Plan, err error) {
		plan, hidden, err = edit.Stage(ctx, entry.Stage())
		if err == nil && len(hidden) > 0 {
			err = entry.NoteOnlyCopy()
		}
		if err == nil && outputs != nil {
			delivered, err = stageOutputs(ctx, run, *outputs, edit, &plan, entry)
		}
		return plan, err
	})
	if err == nil && len(delivered) > 0 {
		if noteErr := mirror.NoteApplied(w.site.Home.Path(mirror.NotesName), w.repo.Root, delivered); noteErr != nil {
			w.warn("The mirror could not be told of this (%v). Use --fresh if you delete an output.", noteErr)
		}
	}
	if err == nil && len(hidden) > 0 {
		w.warn("A git filter hid part of %s, and that part is no longer in your checkout. "+
			"No commit has it, so the run is kept until you undo the apply or discard the run. The only copy is in %s",
			text.List(hidden), text.Safe(filepath.Join(kept, rewrite.Before)))
	}
	return append(git.ChangedPaths(edit.Changes), delivered...), err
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

func whatStaysBehind(base *record.Base) string {
	if base.Mirror {
		return apply.StaysBehind
	}
	return "Outside a mirror, ignored files stay behind unless the task's `outputs` names them"
}
