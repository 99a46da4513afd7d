package results

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/preserve/apply/rewrite"
	"devtask/task/project"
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
	Removed, Replaced        *record.Deletions
	Conflicts, Skipped, Left []string
	Reworked, Outside        []string
	Outputs                  bool
	Refs, RefsLeft           []git.Ref
}

// Wanted says what to apply.
type Wanted struct {
	Run record.ID
	// BreakGlass is the reason for applying work that did not pass.
	BreakGlass string
	// Outputs brings the run's outputs too.
	Outputs bool
	// IsUnasked is set for --apply, where nobody has seen what would be replaced.
	IsUnasked bool
	// These are described at task.Selection.
	Only, Files []string
	Hunks       map[string][]int
	Conflicts   bool
}

// CheckApply says why a run cannot be applied, if it cannot.
func CheckApply(ctx context.Context, proj *project.Project, wanted Wanted) (record.Run, error) {
	r, err := applicable(ctx, proj, wanted)
	return r.Run, err
}

func applicable(ctx context.Context, proj *project.Project, wanted Wanted) (result, error) {
	id := wanted.Run
	r, err := resultOf(ctx, proj, id)
	if changedNothing(err) && r.Outputs.CanBeApplied() {
		err = record.CodeRefused.Errorf(
			"run %s of %s changed only ignored files; to bring those home: devtask apply %[1]s --outputs", id, r.Task)
		if wanted.Outputs {
			r, err = withoutResult(ctx, proj, r.Run)
		}
	}
	if err != nil && r.Result.HasMoreThanFiles() && !r.HasChanges() {
		r, err = withoutResult(ctx, proj, r.Run)
	}
	switch {
	case changedNothing(err) && wanted.Outputs && r.Status == record.Pass && r.Base != nil:
		err = record.CodeRefused.Errorf(
			"run %s of %s changed nothing that can be brought home. %s", id, r.Task, apply.StaysBehind)
	case err != nil:
	case r.repo.Root == "":
		err = record.CodeUsage.Errorf(
			"a bare repository has no files to apply to; call devtask from one of its worktrees")
	case !r.Passed() && strings.TrimSpace(wanted.BreakGlass) == "":
		err = record.CodeRefused.Errorf(
			"run %s holds work that did not pass, so nothing was applied. "+
				"Applying it takes --break-glass REASON, which is logged. To read it first: devtask diff %s", id, id)
	}
	if err == nil && wanted.Outputs && r.Outputs.CanBeApplied() {
		r.outputs, err = deliveryOf(proj, r)
	}
	return r, err
}

// Apply merges a run's result into the user's files, and leaves their index and
// branch alone. It writes all of the result or none. The caller has asked the
// user; a result that did not pass also needs a reason to break the glass.
func Apply(ctx context.Context, proj *project.Project, wanted Wanted) (Applied, error) {
	r, err := applicable(ctx, proj, wanted)
	if err != nil {
		return Applied{}, err
	}
	w, err := startWriting(ctx, proj, r.repo)
	if err != nil {
		return Applied{}, err
	}
	defer w.stop()
	checkout, snapshot, err := w.snapshot(ctx, r.Run)
	if err != nil {
		return Applied{}, err
	}
	if r.outputs != nil {
		r.outputs.IsUnasked, r.outputs.IsOurs = wanted.IsUnasked, w.isOurs(r.Run)
		checkout.Leaving = r.outputs.Deletions()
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
	outside := leftOutside(r, edit)
	taking.Left = append(taking.Left, outside...)
	done := Applied{
		Version: record.Version, Run: r.ID, Checkout: r.repo.Root, Snapshot: snapshot, Outside: outside,
		Outputs:   r.outputs != nil,
		Conflicts: taking.Marked, Skipped: taking.Skipped, Left: taking.Left, Reworked: taking.Reworked,
	}
	wrote, err := w.bring(ctx, r, taking, wanted.BreakGlass)
	if err == nil && wanted.isWhole() {
		done.Refs, done.RefsLeft, err = createRefs(context.WithoutCancel(ctx), r)
	}
	if err != nil {
		return Applied{}, err
	}
	done.Files = append([]string{}, wrote.files...) // a list in JSON, and not null
	done.Removed, done.Replaced = briefly(wrote.deleted, done.Checkout), briefly(wrote.replaced, done.Checkout)
	if len(done.Files) > 0 {
		done.Undo = text.Quote("devtask", "-C", proj.Root(), "apply", "--undo", string(r.ID))
	}
	w.warnOfRefs(ctx, r, done.Refs)
	done.Warnings = w.warnings
	return done, nil
}

// leftOutside lists the submodules and nested repositories that a result changes, and no apply does.
func leftOutside(r result, edit apply.Edit) (paths []string) {
	for _, change := range edit.Changes {
		if change.New == git.ModeGitlink {
			paths = append(paths, change.Path)
		}
	}
	for _, file := range cmp.Or(r.outputs, &apply.Delivery{}).Files {
		repository, inside, _ := strings.Cut(file.Path, "/.git/")
		isCommit := file.Kind == mirror.Metadata && (inside == "HEAD" || strings.HasPrefix(inside, "refs/heads/"))
		if isCommit && file.Differs() && !slices.Contains(paths, repository+"/.git") {
			paths = append(paths, repository+"/.git")
		}
	}
	for _, entry := range disk.List(filepath.Join(r.Dir, preserve.AboveName)) {
		paths = append(paths, "../"+entry.Name())
	}
	rescued := filepath.Join(r.Dir, "rescued")
	_ = filepath.WalkDir(rescued, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && entry.Name() != ".git" {
			return err
		}
		// The worktree's own is nothing that the checkout could get.
		if rel := strings.TrimPrefix(path, rescued+"/"); rel != ".git" {
			paths = append(paths, rel)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return paths
}

// briefly is nil for no paths.
func briefly(paths []string, checkout string) *record.Deletions {
	if len(paths) == 0 {
		return nil
	}
	return &record.Deletions{Files: len(paths), Paths: apply.Briefly(paths, scan.SetOf(paths), checkout)}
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

// bring writes what the checkout lacks of a result, and of its outputs if those are wanted.
func (w *writing) bring(ctx context.Context, r result, taking apply.Taking, breakGlass string) (done wrote, err error) {
	edit := taking.Edit
	why := purpose{brings: apply.BringsResult, taken: taking.Taken, left: taking.Left, snapshot: edit.Snapshot}
	if len(edit.Changes) > 0 || r.outputs != nil || r.Result.HasRefs() {
		if err = logBreakGlass(w.proj, r, breakGlass); err != nil {
			return done, err
		}
	}
	if len(edit.Changes) > 0 {
		if r.outputs != nil {
			why.brings = apply.BringsBoth
		}
		return w.writeEdit(ctx, r.Run, why, edit, r.outputs)
	}
	if r.outputs != nil {
		if done, err = w.writeEdit(ctx, r.Run, purpose{brings: apply.BringsOutputs}, edit, r.outputs); err != nil {
			return done, err
		}
	}
	if len(taking.Taken) == 0 && len(taking.Skipped) > 0 {
		return done, nil // nothing of the result was taken
	}
	if err = markApplied(w.proj, r.ID, why); err != nil {
		w.warn("The run's record could not be updated: %v.", err)
	}
	return done, nil
}

// wrote is what an apply did to the checkout.
type wrote struct {
	// files are all the paths. Deleted and replaced are those that had a file before.
	files, deleted, replaced []string
}

// writeEdit writes an edit and any outputs under one journal. It warns of what only the kept files now hold.
func (w *writing) writeEdit(
	ctx context.Context, run record.Run, why purpose, edit apply.Edit, outputs *apply.Delivery,
) (done wrote, err error) {
	var hidden, noted []string
	kept, err := w.write(ctx, run, why, func(entry apply.Entry) (plan rewrite.Plan, err error) {
		plan, hidden, err = edit.Stage(ctx, entry.Stage())
		if err == nil && len(hidden) > 0 {
			err = entry.NoteOnlyCopy()
		}
		var delivered []apply.Output
		if err == nil && outputs != nil {
			delivered, err = stageOutputs(ctx, run, *outputs, edit, &plan, entry)
		}
		if err != nil {
			return plan, err
		}
		done = describePlan(plan, edit)
		// No commit has these. Packages and the files of build directories can be had again.
		noted = w.uncommitted(ctx, edit)
		for _, file := range delivered {
			if file.Kind == mirror.Plain {
				noted = append(noted, file.Path)
			}
		}
		existed := scan.SetOf(slices.Concat(done.deleted, done.replaced))
		isUsers := func(path string) bool {
			return existed[path] && w.written().By(filepath.Join(w.repo.Root, path)) == ""
		}
		if why.undoes == "" && slices.ContainsFunc(noted, isUsers) {
			err = entry.NoteReplaced()
		}
		return plan, err
	})
	if noted = append(noted, git.ChangedPaths(edit.Changes)...); err == nil && why.undoes == "" && len(noted) > 0 {
		// If this fails, they count as the user's.
		_ = ledgerOf(w.proj).NoteWritten(w.written(), string(run.ID), w.repo.Root, noted)
	}
	if err == nil && len(hidden) > 0 {
		w.warn("A git filter hid part of %s, and that part is no longer in your checkout. "+
			"No commit has it, so the run is kept until you undo the apply or discard the run. The only copy is in %s",
			text.List(hidden), text.Safe(filepath.Join(kept, rewrite.Before)))
	}
	return done, err
}

func describePlan(plan rewrite.Plan, edit apply.Edit) (done wrote) {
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

// uncommitted lists the files of an edit that the user has otherwise than HEAD.
func (w *writing) uncommitted(ctx context.Context, edit apply.Edit) []string {
	paths := git.ChangedPaths(edit.Changes)
	if edit.Snapshot == w.repo.Head || len(paths) == 0 {
		return nil
	}
	changes, err := w.repo.Diff(ctx, w.repo.Head.Tree(), edit.Snapshot.Tree())
	isChanged := scan.SetOf(git.ChangedPaths(changes))
	return slices.DeleteFunc(paths, func(path string) bool { return err == nil && !isChanged[path] })
}

func logBreakGlass(proj *project.Project, r result, reason string) error {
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
		proj.Env.Get("USER"), reason,
	})
	if err := disk.AppendDurably(proj.Home.Path("audit.jsonl"), append(line, '\n')); err != nil {
		return fmt.Errorf("nothing was applied, because the reason could not be logged: %w", err)
	}
	return nil
}
