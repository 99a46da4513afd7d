package project

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/record"
)

// Result is a finished run with the commit that holds its changes.
type Result struct {
	record.Run
	Repo   *Repo
	Commit git.Commit
}

type noChangesError struct{ *record.Problem }

func (e noChangesError) Unwrap() error { return e.Problem }

// IsNoChanges reports whether ResultOf failed because the run saved no changes.
func IsNoChanges(err error) bool { return errors.As(err, new(noChangesError)) }

// ResultOf finds the commit of a finished run. If the repository no longer has it, it is restored
// from the objects or the patch in the run's directory. The result has the run even after an error.
func (proj *Project) ResultOf(ctx context.Context, run record.Run) (r Result, err error) {
	r.Run = run
	if !run.HasChanges() {
		why := "changed nothing"
		if !run.Isolated {
			why = "ran in place, where nothing is saved"
		} else if run.IsCheck() {
			why = "only checked run " + string(run.Checked.Run) + ", and changed nothing"
		}
		return r, noChangesError{
			record.CodeRefused.Errorf("run %s of %s %s; to choose another: devtask runs", run.ID, run.Task, why),
		}
	}
	if r.Repo, err = proj.RepoAt(ctx, run.Call.Repo); err != nil {
		return r, err
	}
	r.Commit = run.Result.Commit
	isPresent := func() bool {
		_, found, _ := r.Repo.Resolve(ctx, string(r.Commit))
		return found
	}
	if r.Commit != "" && (isPresent() || r.RestoreObjects(ctx) && isPresent()) {
		return r, nil
	}
	if run.Result.Patch == "" {
		return r, fmt.Errorf("the commit %s of run %s is no longer in the repository", r.Commit.Short(), run.ID)
	}
	r.Commit, err = r.Repo.CommitPatch(ctx, run.PatchBase(), run.Result.Patch, git.RunRef(string(run.ID), "result"))
	return r, err
}

// EmptyResult represents a run that changed no tracked file. Its commit is the run's base.
func (proj *Project) EmptyResult(ctx context.Context, run record.Run) (Result, error) {
	repo, err := proj.RepoAt(ctx, run.Call.Repo)
	return Result{Run: run, Repo: repo, Commit: run.Base.Commit}, err
}

// RestoreObjects unpacks the objects that were saved in the run's directory, and reports whether it could.
func (r Result) RestoreObjects(ctx context.Context) bool {
	return r.Repo.UnpackFile(ctx, filepath.Join(r.Dir, preserve.ObjectsName)) == nil
}

// CommitPatch commits a patch on top of base, and pins the commit.
func (r *Repo) CommitPatch(ctx context.Context, base git.Commit, patch string, pin git.Ref) (git.Commit, error) {
	scratch, remove, err := r.Scratch()
	if err != nil {
		return "", err
	}
	defer remove()
	tree, err := r.OnTree(scratch, filepath.Join(scratch, "index")).Patched(ctx, base, patch)
	if err != nil {
		return "", record.CodePatchRejected.Errorf(
			"the patch %s does not apply to %s (%v); to choose another base, use --from", patch, base.Short(), err)
	}
	commit, err := r.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree:    tree,
		Parents: []git.Commit{base},
		Message: "devtask: " + text.Safe(filepath.Base(patch)) + git.Trailer(pin),
	})
	if err != nil {
		return "", err
	}
	return commit, r.Hiding(true).Pin(ctx, pin, commit, base, base)
}

// Scratch makes a temporary directory in devtask's directory of the repository, which need not exist yet.
func (r *Repo) Scratch() (dir string, remove func(), err error) {
	home, err := disk.MakeArea(r.Home())
	if err != nil {
		return "", nil, err
	}
	return home.Scratch()
}
