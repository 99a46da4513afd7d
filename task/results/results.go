// Package results acts on what runs have saved: it shows, applies, discards, verifies
// and promotes their results, one file for each.
package results

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/sweep"
	"devtask/worktree"
)

// Settled returns a run that is over, and saves it first if it is an orphan.
func Settled(ctx context.Context, proj *project.Project, id record.ID) (record.Run, error) {
	if worktree.Leased(proj.Home, string(id)) {
		sweep.RecoverOrphans(ctx, proj)
	}
	run, err := proj.Load(id)
	switch {
	case err != nil:
		return run, err
	case run.Status == record.Running:
		return run, record.CodeRefused.Errorf("run %s is still going; wait for it: devtask logs %[1]s --follow", id)
	case run.Worktree != "":
		return run, record.CodeNotSaved.Errorf(
			"run %s is not saved yet (%s). Its worktree is %s; mend the cause, then: devtask sweep",
			id, run.Error.Message, run.Worktree)
	}
	return run, nil
}

// result is a run's result as a commit on top of its base.
type result struct {
	record.Run
	repo   *project.Repo
	commit git.Commit
	// outputs is set when they are applied too.
	outputs *apply.Delivery
}

// noChangesError means that a run has no result to act on.
type noChangesError struct{ *record.Problem }

func (e noChangesError) Unwrap() error { return e.Problem }

func changedNothing(err error) bool { return errors.As(err, new(noChangesError)) }

func resultOf(ctx context.Context, proj *project.Project, id record.ID) (result, error) {
	run, err := Settled(ctx, proj, id)
	if err != nil {
		return result{}, err
	}
	if err = remote.CheckHome(proj.Home, run); err != nil {
		return result{}, err
	}
	if !run.HasChanges() {
		why := "changed nothing"
		if !run.Isolated {
			why = "ran in place, where nothing is saved"
		}
		problem := record.CodeRefused.Errorf("run %s of %s %s; to choose another: devtask runs", id, run.Task, why)
		return result{Run: run}, noChangesError{problem}
	}
	repo, err := proj.RepoAt(ctx, run.Call.Repo)
	if err != nil {
		return result{}, err
	}
	r := result{Run: run, repo: repo, commit: run.Result.Commit}
	if r.commit != "" &&
		(isPresent(ctx, repo, r.commit) || restoreObjects(ctx, repo, run) && isPresent(ctx, repo, r.commit)) {
		return r, nil
	}
	if run.Result.Patch == "" {
		return r, fmt.Errorf("the commit %s of run %s is no longer in the repository", r.commit.Short(), id)
	}
	r.commit, err = commitPatch(ctx, repo, run.PatchBase(), run.Result.Patch, git.RunRef(string(id), "result"))
	return r, err
}

func isPresent(ctx context.Context, repo *project.Repo, commit git.Commit) bool {
	_, found, _ := repo.Resolve(ctx, string(commit))
	return found
}

// restoreObjects puts back those of a result that no ref keeps, and reports whether it could.
func restoreObjects(ctx context.Context, repo *project.Repo, run record.Run) bool {
	return repo.UnpackFile(ctx, filepath.Join(run.Dir, preserve.ObjectsName)) == nil
}

// LastCommit returns a run with the commit that it ended at: its result, or else its base.
func LastCommit(ctx context.Context, proj *project.Project, id record.ID) (record.Run, git.Commit, error) {
	r, err := resultOf(ctx, proj, id)
	if changedNothing(err) && r.Base != nil {
		return r.Run, r.Base.Commit, nil
	}
	return r.Run, r.commit, err
}

// commitPatch commits a patch on top of base, and pins the commit.
func commitPatch(
	ctx context.Context, repo *project.Repo, base git.Commit, patch string, pin git.Ref,
) (git.Commit, error) {
	scratch, remove, err := scratchIn(repo.Home())
	if err != nil {
		return "", err
	}
	defer remove()
	tree, err := repo.OnTree(scratch, filepath.Join(scratch, "index")).Patched(ctx, base, patch)
	if err != nil {
		return "", record.CodePatchRejected.Errorf(
			"the patch %s does not apply to %s (%v); to choose another base, use --from", patch, base.Short(), err)
	}
	commit, err := repo.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree:    tree,
		Parents: []git.Commit{base},
		Message: "devtask: " + text.Safe(filepath.Base(patch)) + git.Trailer(pin),
	})
	if err != nil {
		return "", err
	}
	return commit, repo.Hiding(true).Pin(ctx, pin, commit, base, base)
}
