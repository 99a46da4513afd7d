package task

import (
	"context"
	"slices"

	"devtask/internal/git"
	"devtask/preserve"
	"devtask/task/diff"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/run/guard"
	"devtask/task/sweep"
	"devtask/worktree"
)

// finished loads a run that has ended and been saved. If its owner died, it is saved first.
func (e *Engine) finished(ctx context.Context, id record.ID) (record.Run, error) {
	if worktree.Leased(e.Home, string(id)) {
		sweep.RecoverOrphans(ctx, e.Project)
	}
	run, err := e.Load(id)
	switch {
	case err != nil:
		return run, err
	case run.Status == record.Running && run.Call.IsInteractive():
		return run, record.CodeRefused.Errorf(
			"run %s is still going; to end it and save its work: devtask stop %[1]s", id)
	case run.Status == record.Running:
		return run, record.CodeRefused.Errorf("run %s is still going; wait for it: devtask logs %[1]s --follow", id)
	case run.Worktree != "":
		return run, record.CodeNotSaved.Errorf(
			"run %s is not saved yet (%s). Its worktree is %s; fix the cause, then: devtask sweep",
			id, run.Error.Message, run.Worktree)
	}
	return run, nil
}

// received loads a finished run, and fails if its work is still on a runner.
func (e *Engine) received(ctx context.Context, id record.ID) (record.Run, error) {
	run, err := e.finished(ctx, id)
	if err != nil {
		return run, err
	}
	return run, remote.CheckReceived(e.Home, run)
}

// result loads a received run with the commit that holds its changes.
func (e *Engine) result(ctx context.Context, id record.ID) (project.Result, error) {
	run, err := e.received(ctx, id)
	if err != nil {
		return project.Result{}, err
	}
	return e.ResultOf(ctx, run)
}

// lastCommit loads a run with the commit that it ended at: its result, or else its base.
func (e *Engine) lastCommit(ctx context.Context, id record.ID) (record.Run, git.Commit, error) {
	r, err := e.result(ctx, id)
	if project.IsNoChanges(err) && r.Base != nil {
		return r.Run, r.Base.Commit, nil
	}
	return r.Run, r.Commit, err
}

// followed finds the runs that --after names, each once.
func (e *Engine) followed(ctx context.Context) (all []plan.Followed, _ error) {
	for _, word := range e.Settings().After {
		named, err := e.Find(word)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(all, func(f plan.Followed) bool { return f.Run.ID == named.ID }) {
			continue
		}
		one, err := e.presentFiles(ctx, named.ID)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

// presentFiles loads a run with a snapshot of its files if it is live, and else with its last commit.
func (e *Engine) presentFiles(ctx context.Context, id record.ID) (f plan.Followed, err error) {
	if f.Run, f.Commit, err = diff.Snapshot(ctx, e.Project, id); err != nil {
		return f, err
	}
	if f.Commit == "" {
		f.Run, f.Commit, err = e.lastCommit(ctx, id)
	}
	if project.IsNoChanges(err) || f.Run.ID != "" && !f.Run.Isolated {
		return f, nil // the plan says why the run has no base
	} else if err != nil {
		return f, err
	}
	repo, err := e.RepoAt(ctx, f.Run.Call.Repo)
	if err == nil {
		f.Tree, err = repo.TreeOf(ctx, f.Commit)
	}
	if err != nil || f.Run.Status != record.Running {
		return f, err
	}
	// No save has judged these files yet.
	base, call := f.Run.Base.Commit, f.Run.Call
	changes, err := repo.Diff(ctx, base.Tree(), f.Tree)
	rules := guard.Judge{Repo: repo.Repo, Start: base, Dir: call.Folder, Guards: plan.GuardsOf(f.Run)}
	f.Run.GuardBroken = rules.Violation(ctx, preserve.Work{Files: git.ChangedPaths(changes), Head: f.Commit}) != nil
	return f, err
}
