package finish

import (
	"context"
	"path/filepath"

	"devtask/preserve"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run/guard"
	"devtask/task/run/outputs"
	"devtask/task/run/runstate"
	"devtask/worktree"
	"devtask/worktree/checkout"
)

// save saves the task's changes. A violated guard overrules the outcome.
func save(
	ctx context.Context, f *runstate.Feed, o runstate.Outcome, left Worktree,
) (runstate.Outcome, *preserve.Saved, error) {
	now, tree := f.State(), left.Tree
	rules := guard.JudgeIn(tree, left.Repo, now.Call.Folder, left.Guards)
	request := SaveRequest(now, left.Repo, &tree.Checkout)
	request.SpareDir = filepath.Join(worktree.RescueDir(left.Processes.Lease.Root), string(now.ID))
	request.Repeat, request.CommitOnly = !left.Reusable, left.CommitOnly
	request.Judge = func(work preserve.Work) preserve.Label {
		o = guard.Overrule(f, o, rules.Violation(ctx, work))
		return o.Label(f.State())
	}
	request.Journal = left.Repo.Journal()
	request.Above = tree.WrittenAbove()
	var saved preserve.Saved
	err := f.Step(record.StepSave, func() (err error) {
		saved, err = preserve.Save(ctx, request)
		f.NoticeAll(saved.Notices)
		f.WarnAll(saved.Warnings)
		return err
	})
	if err != nil {
		return o, nil, err
	}
	if saved.Saves > 0 && now.Base != nil {
		base := *now.Base
		base.Snapshot = base.Snapshot || saved.Base != tree.Base
		base.Commit, base.Saves = saved.Base, saved.Saves
		f.Emit(record.Event{Type: record.BaseResolved, Base: &base})
	}
	o.Earlier = earlierRuns(tree, now)
	keeper := outputs.Keeper{
		Feed: f, Tree: tree, Checkout: left.Repo.Root, Wanted: left.Wanted, Reusable: left.Reusable, Saved: saved,
	}
	o, err = keeper.Keep(ctx, o.WithResult(saved))
	return o, &saved, err
}

// SaveRequest builds the part of a save's request that comes from the run's record.
func SaveRequest(run record.Run, repo *project.Repo, c *checkout.Checkout) preserve.Request {
	gitConfig, _ := repo.GitConfig() // without it the commit is only unsigned
	request := preserve.Request{
		Repo: repo.Repo, Config: gitConfig, Checkout: c, Run: string(run.ID), Task: run.Task, Name: run.Name,
		Dir: run.Dir, Branch: !run.Call.Patch && !c.Snapshot, Pattern: run.Call.Branch,
		Called: run.Called(), Since: runstate.CarriedSince(run), MayBeCheck: run.IsCheck(),
	}
	if request.Since != "" && run.Origin.CarriedTo != "" {
		request.IsCarried, request.Conflicts = true, run.Origin.Conflicts
	}
	return request
}

// earlierRuns lists the runs whose outputs the tree started with.
func earlierRuns(tree *worktree.Tree, run record.Run) (runs []record.EarlierRun) {
	for _, earlier := range tree.Earlier {
		runs = append(runs, record.EarlierRun{
			ID: record.ID(earlier.Run), Task: earlier.Task, SameTask: earlier.Key == run.TaskKey(),
		})
	}
	return runs
}
