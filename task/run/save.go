package run

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"devtask/preserve"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree"
	"devtask/worktree/checkout"
)

// save keeps what the task did, which has the last word on the outcome.
func save(ctx context.Context, f *feed, o outcome, left remains) (outcome, *preserve.Saved, error) {
	now, tree := f.state(), left.tree
	rules := judgeIn(tree, left.repo, now.Call.Folder, left.guards)
	request := requestFor(now, left.repo, &tree.Checkout)
	request.SpareDir = filepath.Join(worktree.RescueDir(left.lease.Root), string(now.ID))
	request.Repeat, request.CommitOnly = !left.reusable, left.isFar
	request.Judge = func(work preserve.Work) preserve.Label {
		o = overrule(f, o, rules.overstep(ctx, work))
		return o.label(f.state())
	}
	request.Above = tree.WrittenAbove()
	var saved preserve.Saved
	err := f.step(record.StepSave, func() (err error) {
		saved, err = preserve.Save(ctx, request)
		f.noticeAll(saved.Notices)
		f.warnAll(saved.Warnings)
		return err
	})
	if err != nil {
		return o, nil, err
	}
	o.earlier = earlierRuns(tree, now)
	o, err = keepOutputs(ctx, f, o.with(saved), left, saved)
	return o, &saved, err
}

// requestFor has all that the record says of how a run is to be saved.
func requestFor(run record.Run, repo *project.Repo, c *checkout.Checkout) preserve.Request {
	gitConfig, _ := repo.GitConfig() // without it the save is unsigned, and still a save
	return preserve.Request{
		Repo: repo.Repo, Config: gitConfig, Checkout: c, Run: string(run.ID), Task: run.Task, Name: run.Name,
		Dir: run.Dir, Branch: !run.Call.Patch && !c.Snapshot, Pattern: run.Call.Branch, Since: carriedSince(run),
	}
}

// overrule halts a run that overstepped. One that was cut short keeps its status.
func overrule(f *feed, o outcome, problem *record.Problem) outcome {
	if problem == nil {
		return o
	}
	if o.status != record.Interrupted && o.status != record.Orphaned {
		return o.haltedBy(problem)
	}
	warnOfOverstep(f, problem)
	return o
}

// warnOfOverstep says it once, although a save may be repeated.
func warnOfOverstep(f *feed, problem *record.Problem) {
	warning := strings.ToUpper(problem.Message[:1]) + problem.Message[1:] + "."
	if !slices.Contains(f.state().Warnings, warning) {
		f.warn("%s", warning)
	}
}

// with is the outcome with a result.
func (o outcome) with(saved preserve.Saved) outcome {
	o.newData += saved.NewData
	if saved.Commit != "" || saved.Patch != "" || len(saved.Extras)+len(saved.Refs) > 0 {
		o.result = &record.Result{
			Branch: saved.Branch, Commit: saved.Commit, Patch: saved.Patch, Files: len(saved.Whole),
			Ref: saved.Ref, Tree: saved.Tree, Digest: saved.Digest, Extras: saved.Extras,
		}
		for _, ref := range saved.Refs {
			o.result.Refs = append(o.result.Refs, record.NewRef{Name: ref.Name, Object: string(ref.Commit)})
		}
	}
	return o
}
