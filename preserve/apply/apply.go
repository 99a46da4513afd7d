package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/apply/rewrite"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree/mirror"
)

// Label heads every question that comes before an apply.
const Label = "This edits your checkout"

// Report says what an apply did. Its JSON is what the command prints.
type Report struct {
	Version  int       `json:"version"`
	Run      record.ID `json:"run"`
	Checkout string    `json:"checkout"`
	// Files is empty if the checkout already had the result.
	Files []string `json:"files"`
	// Snapshot holds the user's files as git saw them: without what a filter hid.
	Snapshot git.Commit `json:"snapshot,omitempty"`
	// Undo is a command that takes the apply back, from any folder.
	Undo     string   `json:"undo,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Removed are those of the Files that were deleted, and Replaced those that were overwritten.
	Removed  *record.Deletions `json:"removed,omitempty"`
	Replaced *record.Deletions `json:"replaced,omitempty"`
	// Conflicts are those of the Files that now have conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
	// Skipped have a conflict that markers cannot tell, and are as they were.
	Skipped []string `json:"skipped,omitempty"`
	// Left are the result's files of which the checkout still lacks something.
	Left []string `json:"left,omitempty"`
	// Reworked were applied before, have changed since, and are as they were.
	Reworked []string `json:"reworked,omitempty"`
	// Outside are the submodules and nested repositories that the result changes, and that are as they were.
	Outside []string `json:"outside,omitempty"`
	// Outputs is set when ignored files were applied too. The snapshot has none of those.
	Outputs bool `json:"outputs,omitempty"`
	// Refs are the task's branches and tags that were created, and RefsLeft those whose names are taken.
	Refs     []git.Ref `json:"refs,omitempty"`
	RefsLeft []git.Ref `json:"refsLeft,omitempty"`
}

// Check returns the files that an apply would take from a finished run, or the reason why it would be refused.
func Check(ctx context.Context, proj *project.Project, run record.Run, wanted Selection) ([]string, error) {
	r, _, err := applicable(ctx, proj, run, wanted)
	if err != nil {
		return nil, err
	}
	_, part, err := choose(ctx, proj, r, wanted)
	return slices.Sorted(maps.Keys(part)), err
}

// applicable loads a run's result, and its outputs if those are wanted. It fails if they must not be applied.
func applicable(
	ctx context.Context, proj *project.Project, run record.Run, wanted Selection,
) (r project.Result, outputs *Delivery, err error) {
	id := run.ID
	r, err = proj.ResultOf(ctx, run)
	if project.IsNoChanges(err) && r.Outputs.CanBeApplied() {
		err = record.CodeRefused.Errorf(
			"run %s of %s changed only ignored files; to bring those home: devtask apply %[1]s --outputs", id, r.Task)
		if wanted.Outputs {
			r, err = proj.EmptyResult(ctx, run)
		}
	}
	if err != nil && r.Result.HasMoreThanFiles() && !r.HasChanges() {
		r, err = proj.EmptyResult(ctx, run)
	}
	switch {
	case project.IsNoChanges(err) && wanted.Outputs && r.Status == record.Pass && r.Base != nil:
		err = record.CodeRefused.Errorf(
			"run %s of %s changed nothing that can be brought home. %s", id, r.Task, StaysBehind)
	case err != nil:
	case r.Repo.Root == "":
		err = record.CodeUsage.Errorf(
			"a bare repository has no files to apply to; call devtask from one of its worktrees")
	case !r.Passed() && strings.TrimSpace(wanted.BreakGlass) == "":
		err = record.CodeRefused.Errorf(
			"run %s holds work that did not pass, so nothing was applied. "+
				"Applying it takes --break-glass REASON, which is logged. To read it first: devtask diff %s", id, id)
	}
	if err == nil && wanted.Outputs && r.Outputs.CanBeApplied() {
		outputs, err = deliveryOf(proj, r)
	}
	return r, outputs, err
}

// Apply merges a run's result into the user's files, and leaves their index and
// branch alone. It writes all of the result or none. The caller has asked the
// user; a result that did not pass also needs a reason to break the glass.
func Apply(ctx context.Context, proj *project.Project, run record.Run, wanted Selection) (Report, error) {
	r, outputs, err := applicable(ctx, proj, run, wanted)
	if err != nil {
		return Report{}, err
	}
	w, err := startWriting(ctx, proj, r.Repo)
	if err != nil {
		return Report{}, err
	}
	defer w.stop()
	checkout, snapshot, err := w.snapshot(ctx, r.Run)
	if err != nil {
		return Report{}, err
	}
	if outputs != nil {
		outputs.IsUnasked, outputs.IsOurs = wanted.Unconfirmed, w.isOurs(r.Run)
		checkout.Leaving = outputs.Deletions()
	}
	taking, err := w.take(ctx, checkout, snapshot, r, wanted)
	if err != nil {
		return Report{}, err
	}
	edit := taking.Edit
	lacking := w.warnOfEarlierRuns(ctx, r, checkout.Writing, snapshot)
	if len(edit.Conflicts) > 0 {
		return Report{}, conflict(r.Run, edit.Conflicts, wanted, lacking)
	}
	outside := leftOutside(r, edit, outputs)
	taking.Left = append(taking.Left, outside...)
	done := Report{
		Version: record.Version, Run: r.ID, Checkout: r.Repo.Root, Snapshot: snapshot, Outside: outside,
		Outputs:   outputs != nil,
		Conflicts: taking.Marked, Skipped: taking.Skipped, Left: taking.Left, Reworked: taking.Reworked,
	}
	wrote, err := w.bring(ctx, r, taking, outputs, wanted.BreakGlass)
	if err == nil && !wanted.isPartial() {
		done.Refs, done.RefsLeft, err = createRefs(context.WithoutCancel(ctx), r)
	}
	if err != nil {
		return Report{}, err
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
func leftOutside(r project.Result, edit Edit, outputs *Delivery) (paths []string) {
	for _, change := range edit.Changes {
		if change.New == git.ModeGitlink {
			paths = append(paths, change.Path)
		}
	}
	for _, file := range cmp.Or(outputs, &Delivery{}).Files {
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
	return &record.Deletions{Files: len(paths), Paths: Briefly(paths, scan.SetOf(paths), checkout)}
}

// conflict words a refusal. Lacking are the warnings that may be its cause.
func conflict(run record.Run, paths []string, wanted Selection, lacking []string) error {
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
func (w *writing) bring(
	ctx context.Context, r project.Result, taking Taking, outputs *Delivery, breakGlass string,
) (done wrote, err error) {
	edit := taking.Edit
	note := Note{Run: string(r.ID), Taken: taking.Taken, Left: taking.Left, Snapshot: edit.Snapshot}
	if len(edit.Changes) > 0 || outputs != nil || r.Result.HasRefs() {
		if err = logBreakGlass(w.proj, r, breakGlass); err != nil {
			return done, err
		}
	}
	if len(edit.Changes) > 0 {
		if outputs != nil {
			note.Brings = BringsBoth
		}
		return w.writeEdit(ctx, r.Run, note, edit, outputs)
	}
	if outputs != nil {
		if done, err = w.writeEdit(ctx, r.Run, Note{Brings: BringsOutputs}, edit, outputs); err != nil {
			return done, err
		}
	}
	if len(taking.Taken) == 0 && len(taking.Skipped) > 0 {
		return done, nil // nothing of the result was taken
	}
	if err = markApplied(w.proj, note); err != nil {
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
	ctx context.Context, run record.Run, note Note, edit Edit, outputs *Delivery,
) (done wrote, err error) {
	var hidden, noted []string
	kept, err := w.write(ctx, run, note, func(entry Entry) (plan rewrite.Plan, err error) {
		plan, hidden, err = edit.Stage(ctx, entry.Stage())
		if err == nil && len(hidden) > 0 {
			err = entry.NoteOnlyCopy()
		}
		var delivered []Output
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
		if note.Undoes == "" && slices.ContainsFunc(noted, isUsers) {
			err = entry.NoteReplaced()
		}
		return plan, err
	})
	if noted = append(noted, git.ChangedPaths(edit.Changes)...); err == nil && note.Undoes == "" && len(noted) > 0 {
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

func describePlan(plan rewrite.Plan, edit Edit) (done wrote) {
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
func (w *writing) uncommitted(ctx context.Context, edit Edit) []string {
	paths := git.ChangedPaths(edit.Changes)
	if edit.Snapshot == w.repo.Head || len(paths) == 0 {
		return nil
	}
	changes, err := w.repo.Diff(ctx, w.repo.Head.Tree(), edit.Snapshot.Tree())
	isChanged := scan.SetOf(git.ChangedPaths(changes))
	return slices.DeleteFunc(paths, func(path string) bool { return err == nil && !isChanged[path] })
}

func logBreakGlass(proj *project.Project, r project.Result, reason string) error {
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
		record.Version, time.Now().UTC(), "break-glass", r.ID, r.Task, r.Status, r.Commit, r.Repo.Root,
		proj.Env.Get("USER"), reason,
	})
	if err := disk.AppendDurably(proj.Home.Path("audit.jsonl"), append(line, '\n')); err != nil {
		return fmt.Errorf("nothing was applied, because the reason could not be logged: %w", err)
	}
	return nil
}
