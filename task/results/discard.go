package results

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/sweep"
)

// Discarded is described at task.Discarded.
type Discarded struct {
	Version  int
	Run      record.ID
	Branch   string
	Recover  string
	OnRunner string
}

// discardPatience is how long a discard waits for a push that is under way.
const discardPatience = 2 * time.Second

// Discard gives up what a run did. It deletes its branch or patch, and what a runner still has of it.
// The commit stays pinned until the run's record is dropped.
func Discard(ctx context.Context, proj *project.Project, id record.ID) (Discarded, error) {
	release, err := claim(ctx, proj, id, discardPatience)
	if err != nil {
		return Discarded{}, err
	}
	defer release()
	run, err := Settled(ctx, proj, id)
	if err != nil {
		return Discarded{}, err
	}
	if !remote.HasTicket(proj.Home, id) {
		return discardSaved(ctx, proj, run)
	}
	_, unlock, err := remote.Claim(proj.Home, id)
	if remote.IsTaken(err) {
		return Discarded{}, record.CodeRefused.Errorf("a sweep is fetching run %s from its runner; try again after it",
			id)
	} else if err != nil {
		unlock = func() {} // a damaged ticket can still be given up
	}
	unlock = sync.OnceFunc(unlock)
	defer unlock()
	done := Discarded{Version: record.Version, Run: id}
	if run.Result != nil || run.Outputs != nil && run.Outputs.Lost == "" {
		if done, err = discardSaved(ctx, proj, run); err != nil {
			return done, err
		}
	}
	if err = remote.MarkDiscarded(proj.Home, id); err != nil {
		return done, err
	}
	unlock()
	done.OnRunner = fmt.Sprintf("Deleted run %s on runner %s.", id, run.Runner)
	if err = sweep.DeleteOnRunner(ctx, proj, id); err != nil {
		done.OnRunner = fmt.Sprintf("Run %s will be deleted on runner %s at the next connection, or by devtask sweep. "+
			"It could not be now: %v.", id, run.Runner, err)
	}
	return done, nil
}

// discardSaved discards what is in this repository and in the run's folder.
func discardSaved(ctx context.Context, proj *project.Project, run record.Run) (_ Discarded, err error) {
	id := run.ID
	if run.Result == nil && run.Outputs != nil && run.Outputs.Lost != "" {
		return Discarded{}, record.CodeRefused.Errorf("run %s has nothing to discard, since %s", id, run.Outputs.Lost)
	}
	if run.Result == nil && run.Outputs != nil { // the copies stay until the record is dropped
		_, err = amend(proj, id, func(present *record.Run) error { present.Outputs.Discarded = true; return nil })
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
		r, resultErr := resultOf(ctx, proj, id)
		if resultErr != nil {
			return done, resultErr
		}
		if err = r.deleteBranch(ctx); err != nil {
			return done, err
		}
		run.Result.Commit = r.commit
		done.Recover = fmt.Sprintf("devtask diff %s > %s.patch", id, id)
		if done.Branch != "" {
			done.Recover = text.Quote(slices.Concat(gitIn(run), []string{"branch", done.Branch, string(r.commit)})...)
		}
	}
	patch := run.Result.Patch
	err = mark(proj, run, func(result *record.Result) {
		result.Commit, result.Discarded, result.Patch = run.Result.Commit, true, ""
	})
	if err == nil {
		err = ledgerOf(proj).Release(string(id))
	}
	if err == nil && patch != "" {
		_ = os.Remove(patch) // otherwise it goes with the run's folder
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

func (r result) deleteBranch(ctx context.Context) error {
	name := r.Result.Branch
	if name == "" {
		return nil
	}
	tip, found, err := r.repo.Resolve(ctx, string(git.Branch(name)))
	if !found {
		return err
	}
	inUse, err := r.repo.BranchesInUse(ctx)
	switch {
	case err != nil:
		return err
	case tip != r.commit:
		return record.CodeRefused.Errorf("someone has added to %s since the run, so it was kept; "+
			"to delete it all the same: git branch -D %s", name, name)
	case inUse[git.Branch(name)]:
		return record.CodeRefused.Errorf("%s is checked out, so it was kept; switch to another branch first", name)
	}
	if err = r.repo.SetRef(ctx, git.RunRef(string(r.ID), "result"), tip); err != nil {
		return err
	}
	return r.repo.DeleteRefs(ctx, git.RefInfo{Name: git.Branch(name), Commit: tip})
}
