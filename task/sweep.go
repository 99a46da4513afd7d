package task

import (
	"context"

	"devtask/preserve/apply"
	"devtask/task/sweep"
)

// Sweep recovers orphans, interrupted applies and work that is left on runners, and enforces the limits on
// disk use. With pool it also empties the pool, and with merged it deletes the runs' branches that the target
// contains.
func (e *Engine) Sweep(ctx context.Context, pool, merged bool) (_ sweep.Report, err error) {
	recovered := apply.Recover(ctx, e.Project)
	swept := sweep.RecoverOrphans(ctx, e.Project)
	sweep.CollectRemoteRuns(ctx, e.Project, &swept)
	swept.Notices = append(swept.Notices, recovered...)
	if len(apply.Interrupted(e.Project)) > 0 {
		swept.Warnings = append(swept.Warnings, "An interrupted apply is still half done.")
	}
	sweep.TidyPool(ctx, e.Project, pool, &swept)
	if merged {
		err = sweep.DeleteMerged(ctx, e.Project, &swept)
	}
	sweep.PruneHistory(ctx, e.Project, &swept)
	if e.Caller != nil {
		if orphans := checkOrphans(e.Project); orphans.Health != Healthy {
			swept.Warnings = append(swept.Warnings,
				"A sweep inside a run saves no other, and "+orphans.Detail+". Run it from your checkout.")
		}
	}
	if ctx.Err() != nil {
		swept.Warnings = append(swept.Warnings, "The sweep was interrupted. To finish it: devtask sweep")
	}
	return swept, err
}
