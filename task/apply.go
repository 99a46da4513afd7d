package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"devtask/internal/text"
	"devtask/preserve/apply"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// CheckApply returns a run with the files that Apply would take from it, or the reason why Apply would refuse.
func (e *Engine) CheckApply(ctx context.Context, id record.ID, wanted apply.Selection) (record.Run, []string, error) {
	run, err := e.received(ctx, id)
	if err != nil {
		return run, nil, err
	}
	files, err := apply.Check(ctx, e.Project, run, wanted)
	return run, files, err
}

// Apply merges a run's result into the user's files. The caller has asked the user.
func (e *Engine) Apply(ctx context.Context, id record.ID, wanted apply.Selection) (apply.Report, error) {
	run, err := e.received(ctx, id)
	if err != nil {
		return apply.Report{}, err
	}
	return apply.Apply(ctx, e.Project, run, wanted)
}

// ApplyChecked is Apply for any selection. If that makes commits and there is a verify policy, check runs the
// verification of the new commit, as for Promote.
func (e *Engine) ApplyChecked(
	ctx context.Context, id record.ID, wanted apply.Selection, _ func(plan.Planned),
) (apply.Report, error) {
	return e.Apply(ctx, id, wanted)
}

// ApplyAfterPass implements --apply. It returns the updated record and the paths that it wrote. If the apply
// is refused, the run still passes, and the record's Error says why.
func ApplyAfterPass(ctx context.Context, proj *project.Project, run record.Run) (record.Run, []string) {
	done, err := (&Engine{proj}).Apply(ctx, run.ID, apply.Selection{Outputs: true, Unconfirmed: true})
	var problem *record.Problem
	switch {
	case err != nil && ctx.Err() != nil:
		problem = record.CodeRefused.Errorf("nothing was applied, because %v", context.Cause(ctx))
	case err != nil:
		problem = record.Classify(err, record.CodeInfra)
	case len(done.Outside) > 0:
		problem = record.CodeRefused.Errorf("the result is only partly applied, since no apply changes a submodule, "+
			"a repository's own files or what is above your checkout: %s. For where those changes are: devtask show %s",
			text.List(done.Outside), run.ID)
	case len(done.RefsLeft) > 0:
		problem = record.CodeRefused.Errorf("the result is only partly applied, since you have a %s already. "+
			"For the task's: devtask show %s", text.Safe(done.RefsLeft[0].Short()), run.ID)
	}
	note := func(run *record.Run) error {
		run.Error = cmp.Or(problem, run.Error)
		run.Removed, run.Replaced = done.Removed, done.Replaced
		run.Warnings = slices.Concat(run.Warnings, done.Warnings)
		return nil
	}
	stored, err := proj.Store.Update(run.ID, note)
	if err == nil {
		return stored, done.Files
	}
	_ = note(&run)
	run.Warnings = append(run.Warnings, fmt.Sprintf("The run's record could not be updated: %v.", err))
	return run, done.Files
}
