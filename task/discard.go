package task

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/record"
)

// Discarded is a result that was dropped.
type Discarded struct {
	Version int       `json:"version"`
	Run     record.ID `json:"run"`
	Branch  string    `json:"branch,omitempty"`
	// Recover is a command that works for as long as the run's record is kept.
	Recover string `json:"recover"`
}

// discardPatience is how long a discard waits for a push that is under way.
const discardPatience = 2 * time.Second

// Discard deletes a run's branch or patch. The commit stays pinned until the
// run's record is dropped.
func (e *Engine) Discard(ctx context.Context, id record.ID) (Discarded, error) {
	release, err := e.claim(ctx, id, discardPatience)
	if err != nil {
		return Discarded{}, err
	}
	defer release()
	run, err := e.settled(ctx, id)
	if err != nil {
		return Discarded{}, err
	}
	if run.Result == nil {
		return Discarded{}, record.CodeRefused.Errorf("run %s of %s has no result to discard", id, run.Task)
	}
	done := Discarded{Version: record.Version, Run: id, Branch: run.Result.Branch, Recover: "devtask show " + string(id)}
	if run.HasChanges() {
		r, resultErr := e.result(ctx, id)
		if resultErr != nil {
			return done, resultErr
		}
		if err = r.deleteBranch(ctx); err != nil {
			return done, err
		}
		run.Result.Commit, done.Recover = r.commit, fmt.Sprintf("devtask diff %s > %s.patch", id, id)
		if done.Branch != "" {
			done.Recover = text.Quote(slices.Concat(gitIn(run), []string{"branch", done.Branch, string(r.commit)})...)
		}
	}
	patch := run.Result.Patch
	err = e.mark(run, func(result *record.Result) {
		result.Commit, result.Discarded, result.Patch = run.Result.Commit, true, ""
	})
	if err == nil {
		err = e.ledger().Release(string(id))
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
	tip, found, err := r.site.repo.Resolve(ctx, string(git.Branch(name)))
	if !found {
		return err
	}
	inUse, err := r.site.repo.BranchesInUse(ctx)
	switch {
	case err != nil:
		return err
	case tip != r.commit:
		return record.CodeRefused.Errorf("someone has added to %s since the run, so it was kept; to delete it all the same: git branch -D %s", name, name)
	case inUse[git.Branch(name)]:
		return record.CodeRefused.Errorf("%s is checked out, so it was kept; switch to another branch first", name)
	}
	if err = r.site.repo.SetRef(ctx, git.RunRef(string(r.ID), "result"), tip); err != nil {
		return err
	}
	return r.site.repo.DeleteRefs(ctx, git.RefInfo{Name: git.Branch(name), Commit: tip})
}
