package task

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"devtask/internal/git"
	"devtask/task/diff"
	"devtask/task/history"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/worktree"
)

// presentTreeTimeout bounds how long a list waits for a live run's files, which may be on a runner.
const presentTreeTimeout = 5 * time.Second

// Checks returns one check for each task that has checked a run, sorted by task: the latest of the run's present
// files, or else the latest. Live checks are included. If the files cannot be read, no check is current.
func (e *Engine) Checks(ctx context.Context, id record.ID) []record.CheckResult {
	runs, _ := e.Runs()
	return e.ChecksAmong(ctx, id, runs)
}

// ChecksAmong is Checks for a caller that has the list of Runs already. For a run without checks it reads nothing.
func (e *Engine) ChecksAmong(ctx context.Context, id record.ID, runs []history.Summary) []record.CheckResult {
	var checks []history.Summary
	for i := range runs {
		if runs[i].Checked.Run == id {
			checks = append(checks, runs[i])
		}
	}
	if len(checks) == 0 {
		return nil
	}
	results := history.LatestChecks(checks, e.presentTree(ctx, id))
	slices.SortStableFunc(results, func(a, b record.CheckResult) int { return cmp.Compare(a.Task, b.Task) })
	return results
}

// ChecksByRun is Checks for each of the runs that has any.
func (e *Engine) ChecksByRun(ctx context.Context, runs []history.Summary) map[record.ID][]record.CheckResult {
	const atOnce = 4
	var group errgroup.Group
	group.SetLimit(atOnce)
	var mu sync.Mutex
	byRun, isAsked := map[record.ID][]record.CheckResult{}, map[record.ID]bool{"": true}
	for i := range runs {
		if id := runs[i].Checked.Run; !isAsked[id] {
			isAsked[id] = true
			group.Go(func() error {
				checks := e.ChecksAmong(ctx, id, runs)
				mu.Lock()
				defer mu.Unlock()
				byRun[id] = checks
				return nil
			})
		}
	}
	_ = group.Wait() // none fails
	return byRun
}

// presentTree is the id of the tree that a run has now, or empty if it has none that can be read.
func (e *Engine) presentTree(ctx context.Context, id record.ID) git.Tree {
	ctx, stop := context.WithTimeout(ctx, presentTreeTimeout)
	defer stop()
	d, isLive, err := diff.Live(ctx, e.Project, id)
	if err != nil {
		return ""
	}
	defer d.Close()
	if d.LacksChanges() {
		return ""
	}
	if isLive && d.Tree() != "" {
		return d.Tree()
	}
	run, err := e.Load(id)
	if err != nil || run.Base == nil || !isLive && !e.isSavedHere(run) || run.HasChanges() && run.Result.Discarded {
		return ""
	}
	if run.HasChanges() && run.Result.Tree != "" {
		return run.Result.Tree
	}
	r, err := e.ResultOf(ctx, run)
	if project.IsNoChanges(err) {
		r, err = e.EmptyResult(ctx, run)
	}
	if err != nil {
		return ""
	}
	tree, _ := r.Repo.TreeOf(ctx, r.Commit)
	return tree
}

// isSavedHere is false while the files of a run that is over are still in its worktree, or on its runner.
func (e *Engine) isSavedHere(run record.Run) bool {
	awaitsSweep := run.Status == record.Orphaned && worktree.Leased(e.Home, string(run.ID))
	return !awaitsSweep && run.Worktree == "" && remote.CheckReceived(e.Home, run) == nil
}

// Conflicts lists the files in which a result, or what a live run has changed so far, would not merge into the
// user's HEAD. It adds nothing to the repository.
func (e *Engine) Conflicts(ctx context.Context, id record.ID) ([]string, error) {
	d, err := e.diffOf(ctx, id)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return d.Conflicts(ctx, e.Project)
}
