package results

import (
	"context"
	"errors"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
	"devtask/internal/rewrite"
	"devtask/internal/text"
	"devtask/preserve/apply"
	"devtask/task/internal/site"
	"devtask/task/record"
	"devtask/worktree/mirror"
)

// withoutResult stands for a run that has only outputs, by an empty change to its base.
func withoutResult(ctx context.Context, s *site.Site, run record.Run) (result, error) {
	repo, err := s.RepoAt(ctx, run.Call.Repo)
	return result{Run: run, repo: repo, commit: run.Base.Commit}, err
}

// deliveryOf finds a run's outputs, and refuses if any of them is lost.
func deliveryOf(s *site.Site, r result) (*apply.Delivery, error) {
	if r.Outputs.Lost != "" {
		return nil, outputsLost(r.Run, r.Outputs.Lost)
	}
	outputs, err := apply.LoadOutputs(r.Dir)
	if err != nil {
		return nil, outputsLost(r.Run, err.Error())
	}
	swap := pathswap.New(outputs.Tree, r.repo.Root)
	return &apply.Delivery{
		Outputs: outputs, Folder: r.Dir, Began: r.StartedAt, Built: r.commit.Tree(),
		Copy:     func(from, to string) error { return mirror.CopyFile(from, to, swap) },
		Restored: ledgerOf(s).Restored(string(r.ID)),
	}, nil
}

func outputsLost(run record.Run, why string) error {
	next := "To make them again and bring them home: devtask retry " + string(run.ID) + " --apply"
	if run.HasChanges() {
		next += ". For the result alone: devtask apply " + string(run.ID)
	}
	return record.CodeRefused.Errorf(
		"nothing was applied, because the outputs of run %s are not kept: %s. %s", run.ID, why, next)
}

// stageOutputs adds a delivery to the plan of an edit, and words its refusals.
func stageOutputs(
	ctx context.Context, run record.Run, d apply.Delivery, edit apply.Edit, plan *rewrite.Plan, entry apply.Entry,
) ([]string, error) {
	paths, err := d.Stage(ctx, edit, plan, filepath.Join(entry.Stage(), "outputs"))
	if lost, ok := errors.AsType[*apply.LostError](err); ok {
		why := "a later run has changed " + text.List(lost.Paths) + " in its mirror"
		switch {
		case d.Parked == "":
			why = "its folder lacks " + text.List(lost.Paths)
		case !disk.Exists(d.Parked) && !disk.Exists(d.Tree):
			why = "its mirror is gone"
		}
		return nil, outputsLost(run, why)
	}
	if blocked, ok := errors.AsType[*apply.InTheWayError](err); ok {
		return nil, record.CodeConflict.Errorf(
			"nothing was applied, because these have changed in your checkout since run %s began, "+
				"or something is in their way: %s. Move them and try: devtask apply %[1]s --outputs",
			run.ID, text.List(blocked.Paths))
	}
	return paths, err
}
