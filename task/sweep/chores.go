package sweep

import (
	"context"
	"slices"

	"devtask/internal/disk"
	"devtask/task/history"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// Beside applies the limits on disk use while a call runs, so that they add nothing
// to its time.
func Beside(ctx context.Context, proj *project.Project, plans []plan.Plan) (warnings []string) {
	if i := slices.IndexFunc(plans, func(p plan.Plan) bool { return p.Place.Isolated }); i >= 0 {
		// An interrupted call does not wait for old trees to be deleted. The next one empties the trash.
		tidied := make(chan []string, 1)
		go func() {
			var swept Swept
			swept.tidy(plans[i].Tree.Root, poolSize(proj))
			tidied <- slices.Concat(swept.Notices, swept.Warnings)
		}()
		select {
		case warnings = <-tidied:
		case <-ctx.Done():
			return nil
		}
	}
	// Counting folders is enough to tell that nothing is due, since a run that is
	// large enough to matter prunes when it ends. So does a call with several runs,
	// which might otherwise drop the passes that they are about to look for.
	if keep := proj.Settings().KeepRuns; len(plans) == 1 && len(proj.Store.IDs())+1 > keep {
		warnings = append(warnings, prune(ctx, proj, keep-1, runsOf(plans)).Notes()...)
	}
	return warnings
}

// After prunes after runs that are many, or large enough to break the limit on size.
func After(ctx context.Context, proj *project.Project, plans []plan.Plan, runs []record.Run) (warnings []string) {
	keep := proj.Settings().KeepRuns
	isLarge := func(run record.Run) bool {
		return run.Dir != "" && disk.Size(run.Dir)+run.NewData > history.MaxBytes/int64(2*keep)
	}
	if len(runs) < 2 && !slices.ContainsFunc(runs, isLarge) {
		return nil
	}
	return prune(context.WithoutCancel(ctx), proj, keep-len(runs), runsOf(plans)).Notes()
}

// Finish brings the history within its limits, and deletes the files of the runs that were dropped.
func Finish(ctx context.Context, proj *project.Project, swept *Swept) {
	pruned := prune(ctx, proj, proj.Settings().KeepRuns, nil)
	swept.Notices = append(swept.Notices, pruned.Notices...)
	swept.Warnings = append(swept.Warnings, pruned.Warnings...)
	if err := proj.Home.EmptyTrash(); err != nil {
		swept.warn("The files of some dropped runs could not be deleted: %v.", err)
	}
}

// runsOf are the runs of a call, and those that they build on.
func runsOf(plans []plan.Plan) map[record.ID]bool {
	ids := map[record.ID]bool{}
	for _, p := range plans {
		ids[p.ID] = true
		for _, id := range p.Needs() {
			ids[id] = true
		}
	}
	return ids
}
