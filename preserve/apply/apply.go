// Package apply writes a run's result into the user's checkout, undoes that, and recovers an apply
// whose process died. It changes the user's index and branch only if it is asked for commits.
//
// Apply takes a snapshot of the checkout and merges the selected changes into it (select.go), which gives
// an edit (edit.go). The new files are staged in a journal's directory (stage.go, outputs_stage.go), and
// the package rewrite swaps them all in, or none (write.go). The journal then moves to the run's
// directory, where Undo finds it.
//
// For commits, the result is first replayed on HEAD (replay.go) and verified (commit.go). The edit is then what
// those commits change, and the same journal moves the branch and the index (head.go).
package apply

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree/mirror"
)

// Label heads every question that comes before an apply.
const Label = "This edits your checkout"

// FailedLabel takes the place of Label for a run that has not passed.
const FailedLabel = "This edits your checkout with work that did not pass"

// Report says what an apply did. Its JSON is what the command prints.
type Report struct {
	Version  int       `json:"version"`
	Run      record.ID `json:"run"`
	Checkout string    `json:"checkout"`
	// Files is empty if the checkout already had the result.
	Files []string `json:"files"`
	// Snapshot holds the user's files before the apply, without anything that a git filter hid.
	Snapshot git.Commit `json:"snapshot,omitempty"`
	// Undo is a command that undoes the apply, from any directory.
	Undo     string   `json:"undo,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Removed are those of the Files that were deleted, and Replaced those that were overwritten.
	Removed  *record.Deletions `json:"removed,omitempty"`
	Replaced *record.Deletions `json:"replaced,omitempty"`
	// Conflicts are those of the Files that now have conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
	// Skipped have a conflict that markers cannot express, and were not changed.
	Skipped []string `json:"skipped,omitempty"`
	// Left are the result's files that are not fully applied yet.
	Left []string `json:"left,omitempty"`
	// Reworked were applied before and edited since, and were not changed.
	Reworked []string `json:"reworked,omitempty"`
	// Outside are the submodules and nested repositories that the result changes. They were not changed.
	Outside []string `json:"outside,omitempty"`
	// Outputs is set when ignored files were applied too. The snapshot has none of those.
	Outputs bool `json:"outputs,omitempty"`
	// Refs are the task's branches and tags that were created, and RefsLeft those whose names are taken.
	Refs     []git.Ref `json:"refs,omitempty"`
	RefsLeft []git.Ref `json:"refsLeft,omitempty"`
	// Committed is set for --commit and --squash.
	Committed *Committed `json:"committed,omitempty"`
}

// Check returns the files that an apply would take from a finished run, or the reason why it would be refused.
func Check(ctx context.Context, proj *project.Project, run record.Run, wanted Selection) ([]string, error) {
	r, _, err := applicable(ctx, proj, run, wanted)
	if err == nil && wanted.MakesCommits() {
		_, err = startOfMove(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	if !wanted.isPartial() {
		files, listErr := r.Repo.PatchedPaths(ctx, r.Since().Tree(), r.Commit.Tree())
		return slices.Sorted(slices.Values(files)), listErr
	}
	_, part, err := choose(ctx, proj, r, wanted)
	return slices.Sorted(maps.Keys(part)), err
}

// applicable loads a run's result, and its outputs if those are wanted. It fails if they must not be applied.
func applicable(
	ctx context.Context, proj *project.Project, run record.Run, wanted Selection,
) (r project.Result, outputs *outputsToApply, err error) {
	id := run.ID
	r, err = proj.ResultOf(ctx, run)
	if project.IsNoChanges(err) && r.Outputs.CanBeApplied() {
		err = record.CodeRefused.Errorf(
			"run %s of %s changed only ignored files; to apply those: devtask apply %[1]s --outputs", id, r.Task)
		if wanted.Outputs {
			r, err = proj.EmptyResult(ctx, run)
		}
	}
	if err != nil && r.Result.HasMoreThanFiles() && !r.HasChanges() {
		r, err = proj.EmptyResult(ctx, run)
	}
	switch {
	case project.IsNoChanges(err) && wanted.Outputs && r.Status == record.Pass && r.Base != nil:
		err = record.CodeRefused.Errorf("run %s of %s changed nothing that can be applied. "+
			"For the programs in a build folder, run the task with --apply. %s", id, r.Task, NoOutputsHint)
	case err != nil:
	case r.Repo.Root == "":
		err = record.CodeUsage.Errorf(
			"a bare repository has no files to apply to; call devtask from one of its worktrees")
	default:
		err = cmp.Or(wanted.checkCommitFlags(), checkConsent(r.Run, wanted))
	}
	if err == nil && wanted.Outputs && r.Outputs.CanBeApplied() {
		outputs, err = loadOutputsToApply(proj, r)
	}
	return r, outputs, err
}

// Apply merges the result of a finished run into the user's files. It writes all that is selected, or nothing.
// The caller has asked the user. Conflict markers are not an error: see Report.Conflicts.
// Verify checks new commits, and is nil if there is no policy.
func Apply(
	ctx context.Context, proj *project.Project, run record.Run, wanted Selection, verify Verifier,
) (Report, error) {
	r, outputs, err := applicable(ctx, proj, run, wanted)
	var commits *newCommits
	if err == nil && wanted.MakesCommits() {
		commits, err = prepareCommits(ctx, proj, r, wanted, verify)
	}
	// Without a new commit no check has run, and the task's branches would still be created.
	if err == nil && commits.move() == nil && r.Result.HasRefs() {
		wanted.ChecksFirst = false
		err = checkConsent(r.Run, wanted)
	}
	if err != nil {
		return Report{}, err
	}
	s, err := beginSession(ctx, proj, r.Repo)
	if err != nil {
		return Report{}, err
	}
	defer s.close()
	checkout, snapshot, err := s.snapshot(ctx, r.Run)
	if err != nil {
		return Report{}, err
	}
	if outputs != nil {
		outputs.unconfirmed, outputs.isOurs = wanted.Unconfirmed, s.isOurs(r.Run)
		checkout.Leaving = outputs.Deletions()
	}
	var merged partialEdit
	if commits != nil {
		merged, err = commits.mergeInto(ctx, checkout, snapshot, r)
	} else {
		merged, err = s.mergeSelection(ctx, checkout, snapshot, r, wanted)
	}
	if err != nil {
		return Report{}, err
	}
	edit := merged.checkoutEdit
	lacking := s.warnOfEarlierRuns(ctx, r, checkout.Writing, snapshot)
	if len(edit.Conflicts) > 0 {
		return Report{}, conflictError(r.Run, edit.Conflicts, wanted, lacking)
	}
	outside := pathsOutside(r, edit, outputs)
	merged.Left = append(merged.Left, outside...)
	done := Report{
		Version: record.Version, Run: r.ID, Checkout: r.Repo.Root, Snapshot: snapshot, Outside: outside,
		Outputs: outputs != nil, Committed: commits.report(),
		Conflicts: merged.Marked, Skipped: merged.Skipped, Left: merged.Left, Reworked: merged.Reworked,
	}
	wrote, err := s.writeResult(ctx, r, merged, outputs, commits.move(), wanted)
	if err == nil && !wanted.isPartial() {
		done.Refs, done.RefsLeft, err = createRefs(context.WithoutCancel(ctx), r)
	}
	if err != nil {
		return Report{}, err
	}
	done.Files = append([]string{}, wrote.files...) // a list in JSON, and not null
	done.Removed, done.Replaced = countPaths(wrote.deleted, done.Checkout), countPaths(wrote.replaced, done.Checkout)
	if len(done.Files) > 0 || commits.move() != nil {
		done.Undo = text.Quote("devtask", "-C", proj.Root(), "apply", "--undo", string(r.ID))
	}
	s.warnOfRefs(ctx, r, done.Refs)
	done.Warnings = s.warnings
	return done, nil
}

// pathsOutside lists what a run changed and an apply cannot: submodules, nested repositories, and paths above
// the checkout.
func pathsOutside(r project.Result, edit checkoutEdit, outputs *outputsToApply) (paths []string) {
	for _, change := range edit.Changes {
		if change.New == git.ModeGitlink {
			paths = append(paths, change.Path)
		}
	}
	for _, file := range cmp.Or(outputs, &outputsToApply{}).Files {
		repository, inside, _ := strings.Cut(file.Path, "/.git/")
		isCommit := file.Kind == mirror.Metadata && (inside == "HEAD" || strings.HasPrefix(inside, "refs/heads/"))
		if isCommit && file.Differs() && !slices.Contains(paths, repository+"/.git") {
			paths = append(paths, repository+"/.git")
		}
	}
	for _, entry := range disk.List(filepath.Join(r.Dir, preserve.AboveName)) {
		paths = append(paths, "../"+entry.Name())
	}
	rescued := filepath.Join(r.Dir, preserve.RescuedName)
	_ = filepath.WalkDir(rescued, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && entry.Name() != ".git" {
			return err
		}
		// The worktree's own .git has no counterpart to apply it to.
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

// countPaths returns nil if there are none.
func countPaths(paths []string, checkout string) *record.Deletions {
	if len(paths) == 0 {
		return nil
	}
	return &record.Deletions{Files: len(paths), Paths: SummarizePaths(paths, scan.SetOf(paths), checkout)}
}

// conflictError explains a conflict and the ways around it. Lacking are warnings about missing earlier
// results, which may be its cause.
func conflictError(run record.Run, paths []string, wanted Selection, lacking []string) error {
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

// writeResult writes the edit and any outputs, and marks the run as applied.
func (s *session) writeResult(
	ctx context.Context, r project.Result, merged partialEdit, outputs *outputsToApply, move *headMove,
	wanted Selection,
) (done changedPaths, err error) {
	edit := merged.checkoutEdit
	note := Note{Run: string(r.ID), Taken: merged.Taken, Left: merged.Left, Snapshot: edit.Snapshot, Move: move}
	hasEdit := len(edit.Changes) > 0 || move != nil
	if hasEdit || outputs != nil || r.Result.HasRefs() {
		if err = logConsent(s.proj, r, wanted); err != nil {
			return done, err
		}
	}
	if hasEdit {
		if outputs != nil {
			note.Brings = scopeBoth
		}
		return s.writeEdit(ctx, r.Run, note, edit, outputs)
	}
	if outputs != nil {
		if done, err = s.writeEdit(ctx, r.Run, Note{Brings: scopeOutputs}, edit, outputs); err != nil {
			return done, err
		}
	}
	if len(merged.Taken) == 0 && len(merged.Skipped) > 0 {
		return done, nil // nothing of the result was applied
	}
	if err = markApplied(s.proj, note); err != nil {
		s.warn("The run's record could not be updated: %v.", err)
	}
	return done, nil
}
