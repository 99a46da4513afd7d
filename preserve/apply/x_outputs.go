package apply

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/preserve/apply/rewrite"
	"devtask/task/project"
	"devtask/task/record"
)

// deliveryOf finds a run's outputs. It refuses if they are lost, or are of files that the checkout lacks.
func deliveryOf(proj *project.Project, r project.Result) (*Delivery, error) {
	if r.Outputs.Lost != "" {
		return nil, outputsLost(r.Run, r.Outputs.Lost)
	}
	outputs, err := LoadOutputs(r.Dir)
	if err != nil {
		return nil, outputsLost(r.Run, err.Error())
	}
	for _, builtOn := range outputs.BuiltOn {
		if earlier, _ := proj.Store.Load(record.ID(builtOn.Run)); earlier.Outputs == nil || !earlier.Outputs.Applied {
			return nil, record.CodeRefused.Errorf(
				"nothing was applied, because run %s had the ignored files of run %s of %s, "+
					"which your checkout lacks.\nTo run it on your files alone: devtask retry %[1]s --apply. "+
					"Its own files are in %[4]s",
				r.ID, builtOn.Run, text.Safe(builtOn.Task), text.Safe(CopiesIn(r.Dir)))
		}
	}
	return &Delivery{Outputs: outputs, Folder: r.Dir, Began: r.StartedAt, Built: r.Commit.Tree()}, nil
}

// isOurs is the test for Delivery.
func (w *writing) isOurs(run record.Run) func(string, rewrite.Identity) bool {
	restored := ledgerOf(w.proj).Restored(string(run.ID))
	return func(path string, now rewrite.Identity) bool {
		by := record.ID(w.written().By(filepath.Join(w.repo.Root, path)))
		isBy := func(e record.EarlierRun) bool { return e.ID == by }
		return slices.ContainsFunc(run.Earlier, isBy) || restored(path, now)
	}
}

func outputsLost(run record.Run, why string) error {
	next := "To make them again and bring them home: devtask retry " + string(run.ID) + " --apply"
	if run.HasChanges() {
		next += ". For the result alone: devtask apply " + string(run.ID)
	}
	if copies := CopiesIn(run.Dir); disk.Exists(copies) {
		next += ". What is left of them is in " + text.Safe(copies)
	}
	return record.CodeRefused.Errorf(
		"nothing was applied, because the outputs of run %s are not kept: %s. %s", run.ID, why, next)
}

// stageOutputs adds a delivery to the plan of an edit, and words its refusals.
func stageOutputs(
	ctx context.Context, run record.Run, d Delivery, edit Edit, plan *rewrite.Plan, entry Entry,
) ([]Output, error) {
	paths, err := d.Stage(ctx, edit, plan, filepath.Join(entry.Stage(), "outputs"))
	if lost, ok := errors.AsType[*LostError](err); ok {
		return nil, outputsLost(run, "a later run or a sweep has taken the place of "+text.List(lost.Paths))
	}
	if bound, ok := errors.AsType[*BoundError](err); ok {
		return nil, record.CodeRefused.Errorf(
			"nothing was applied, because %s has the path of the worktree compiled in, "+
				"and would not work in your checkout. To build there: devtask -i %s",
			text.List(bound.Paths), text.Quote(run.Task))
	}
	if unseen, ok := errors.AsType[*UnseenError](err); ok {
		return nil, record.CodeConflict.Errorf(
			"nothing was applied, because run %s made its own %s, and never had yours. "+
				"To replace yours: devtask apply %[1]s --outputs. For the result alone: devtask apply %[1]s",
			run.ID, text.List(unseen.Paths))
	}
	if blocked, ok := errors.AsType[*InTheWayError](err); ok {
		return nil, record.CodeConflict.Errorf(
			"nothing was applied, because these have changed in your checkout since run %s began, "+
				"or something is in their way: %s. Move them and try: devtask apply %[1]s --outputs",
			run.ID, text.List(blocked.Paths))
	}
	return paths, err
}
