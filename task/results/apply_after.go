package results

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// ApplyAfterPass is the work of --apply. It returns the record as it is then, and the
// paths that it wrote. A refusal is the record's error; the run has passed all the same.
func ApplyAfterPass(ctx context.Context, proj *project.Project, run record.Run) (record.Run, []string) {
	done, err := Apply(ctx, proj, Wanted{Run: run.ID, Outputs: true, IsUnasked: true})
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
	stored, err := amend(proj, run.ID, note)
	if err == nil {
		return stored, done.Files
	}
	_ = note(&run)
	run.Warnings = append(run.Warnings, fmt.Sprintf("The run's record could not be updated: %v.", err))
	return run, done.Files
}
