package task

import (
	"context"

	"devtask/task/results"
	"devtask/task/sweep"
)

// Sweep recovers orphans, killed applies and the work that runners hold, and applies the
// limits. With pool it also empties the pool, and with merged it deletes our branches that
// the target contains.
func (e *Engine) Sweep(ctx context.Context, pool, merged bool) (_ Swept, err error) {
	proj := e.Project
	applies := results.RecoverApplies(ctx, proj)
	swept := sweep.RecoverOrphans(ctx, proj)
	sweep.CollectRemoteRuns(ctx, proj, &swept)
	swept.NoteApplies(proj, applies)
	sweep.TidyPool(ctx, proj, pool, &swept)
	if merged {
		err = results.DeleteMerged(ctx, proj, &swept)
	}
	sweep.Finish(ctx, proj, &swept)
	return Swept{
		Version: swept.Version, Runs: swept.Runs, Dropped: swept.Dropped,
		Notices: swept.Notices, Warnings: swept.Warnings,
		Deleted: convert(swept.Deleted, func(b sweep.DeletedBranch) DeletedBranch { return DeletedBranch(b) }),
	}, err
}

// Notes says it in sentences.
func (s Swept) Notes() []string {
	return sweep.Swept{
		Runs: s.Runs, Dropped: s.Dropped, Notices: s.Notices, Warnings: s.Warnings,
		Deleted: convert(s.Deleted, func(b DeletedBranch) sweep.DeletedBranch { return sweep.DeletedBranch(b) }),
	}.Notes()
}

// Diagnose checks what devtask depends on. It changes nothing, and goes on as far
// as it can after a failure.
func Diagnose(ctx context.Context, options Options) []Finding {
	return convert(sweep.Diagnose(ctx, options), func(f sweep.Finding) Finding {
		return Finding{Check: f.Check, Health: Health(f.Health), Detail: f.Detail, Fix: f.Fix}
	})
}
