package task

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve/apply"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/sweep"
)

// Discarded says what a discard did. Its JSON is what the command prints.
type Discarded struct {
	Version int       `json:"version"`
	Run     record.ID `json:"run"`
	Branch  string    `json:"branch,omitempty"`
	// Recover is a command that restores the result, for as long as the run's record is kept. It is empty if
	// the work was only on a runner.
	Recover string `json:"recover"`
	// OnRunner says what has become of the runner's copy, if there was one.
	OnRunner string `json:"onRunner,omitempty"`
}

// discardTimeout is how long a discard waits for a push that is under way.
const discardTimeout = 2 * time.Second

// Discard deletes a run's branch or patch, and any copy on a runner. The commit stays pinned until the run's
// record is dropped.
func (e *Engine) Discard(ctx context.Context, id record.ID) (Discarded, error) {
	release, err := e.Store.Claim(ctx, id, discardTimeout)
	if err != nil {
		return Discarded{}, err
	}
	defer release()
	run, err := e.finished(ctx, id)
	if err != nil {
		return Discarded{}, err
	}
	if !remote.IsPending(e.Home, id) {
		return e.discardSaved(ctx, run)
	}
	_, unlock, err := remote.LockPending(e.Home, id)
	if remote.IsBusyOrGone(err) {
		return Discarded{}, record.CodeRefused.Errorf("a sweep is fetching run %s from its runner; try again after it",
			id)
	} else if err != nil {
		unlock = func() {} // a run with a damaged record can still be discarded
	}
	unlock = sync.OnceFunc(unlock)
	defer unlock()
	done := Discarded{Version: record.Version, Run: id}
	if run.Result != nil || run.Outputs != nil && run.Outputs.Lost == "" {
		if done, err = e.discardSaved(ctx, run); err != nil {
			return done, err
		}
	}
	if err = remote.MarkDiscarded(e.Home, id); err != nil {
		return done, err
	}
	unlock()
	done.OnRunner = fmt.Sprintf("Deleted run %s on runner %s.", id, run.Runner)
	if err = sweep.DeleteOnRunner(ctx, e.Project, id); err != nil {
		done.OnRunner = fmt.Sprintf("Run %s will be deleted on runner %s at the next connection, or by devtask sweep. "+
			"It could not be now: %v.", id, run.Runner, err)
	}
	return done, nil
}

// discardSaved discards what is in this repository and in the run's directory.
func (e *Engine) discardSaved(ctx context.Context, run record.Run) (_ Discarded, err error) {
	id := run.ID
	if run.Result == nil && run.Outputs != nil && run.Outputs.Lost != "" {
		return Discarded{}, record.CodeRefused.Errorf("run %s has nothing to discard, since %s", id, run.Outputs.Lost)
	}
	if run.Result == nil && run.Outputs != nil { // the copies stay until the record is dropped
		_, err = e.Store.Update(id, func(present *record.Run) error { present.Outputs.Discarded = true; return nil })
		return Discarded{Version: record.Version, Run: id, Recover: fmt.Sprintf("devtask apply %s --outputs", id)}, err
	}
	if run.Result == nil {
		return Discarded{}, record.CodeRefused.Errorf("run %s of %s has no result to discard", id, run.Task)
	}
	done := Discarded{Version: record.Version, Run: id, Branch: run.Result.Branch}
	done.Recover = "devtask show " + string(id)
	if run.Result.HasRefs() {
		done.Recover = "devtask apply " + string(id)
	}
	if run.HasChanges() {
		r, resultErr := e.ResultOf(ctx, run)
		if resultErr != nil {
			return done, resultErr
		}
		if err = deleteBranch(ctx, r); err != nil {
			return done, err
		}
		run.Result.Commit = r.Commit
		done.Recover = fmt.Sprintf("devtask diff %s > %s.patch", id, id)
		if done.Branch != "" {
			done.Recover = text.Quote(slices.Concat(gitIn(run), []string{"branch", done.Branch, string(r.Commit)})...)
		}
	}
	patch := run.Result.Patch
	err = e.Store.UpdateResult(run.ID, func(result *record.Result) {
		result.Commit, result.Discarded, result.Patch = run.Result.Commit, true, ""
	})
	if err == nil {
		err = apply.ReleaseCopies(e.Project, id)
	}
	if err == nil && patch != "" {
		_ = os.Remove(patch) // otherwise it goes with the run's directory
	}
	return done, err
}

// gitIn starts a git command for the repository that a run's result is in.
func gitIn(run record.Run) []string {
	if run.Call.Repo != "" {
		return []string{"git", "-C", run.Call.Repo}
	}
	return []string{"git"}
}

func deleteBranch(ctx context.Context, r project.Result) error {
	name := r.Result.Branch
	if name == "" {
		return nil
	}
	tip, found, err := r.Repo.Resolve(ctx, string(git.Branch(name)))
	if !found {
		return err
	}
	inUse, err := r.Repo.BranchesInUse(ctx)
	switch {
	case err != nil:
		return err
	case tip != r.Commit:
		return record.CodeRefused.Errorf("someone has added to %s since the run, so it was kept; "+
			"to delete it all the same: git branch -D %s", name, name)
	case inUse[git.Branch(name)]:
		return record.CodeRefused.Errorf("%s is checked out, so it was kept; switch to another branch first", name)
	}
	if err = r.Repo.SetRef(ctx, git.RunRef(string(r.ID), "result"), tip); err != nil {
		return err
	}
	return r.Repo.DeleteRefs(ctx, git.RefInfo{Name: git.Branch(name), Commit: tip})
}
