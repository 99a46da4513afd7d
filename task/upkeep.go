package task

import (
	"context"

	"devtask/task/results"
	upkeep "devtask/task/sweep"
)

// Sweep recovers orphans, killed applies and the work that runners hold, and applies the
// limits. With pool it also empties the pool, and with merged it deletes our branches that
// the target contains.
func (e *Engine) Sweep(ctx context.Context, pool, merged bool) (_ Swept, err error) {
	s := e.Site
	applies := results.RecoverApplies(ctx, s)
	swept := upkeep.RecoverOrphans(ctx, s)
	upkeep.BringHome(ctx, s, &swept)
	swept.NoteApplies(s, applies)
	upkeep.TidyPool(ctx, s, pool, &swept)
	if merged {
		err = results.DeleteMerged(ctx, s, &swept)
	}
	upkeep.Finish(ctx, s, &swept)
	return Swept{
		Version: swept.Version, Runs: swept.Runs, Dropped: swept.Dropped,
		Notices: swept.Notices, Warnings: swept.Warnings,
		Deleted: convert(swept.Deleted, func(b upkeep.DeletedBranch) DeletedBranch { return DeletedBranch(b) }),
	}, err
}

// Notes says it in sentences.
func (s Swept) Notes() []string {
	return upkeep.Swept{
		Runs: s.Runs, Dropped: s.Dropped, Notices: s.Notices, Warnings: s.Warnings,
		Deleted: convert(s.Deleted, func(b DeletedBranch) upkeep.DeletedBranch { return upkeep.DeletedBranch(b) }),
	}.Notes()
}

// Diagnose checks what devtask depends on. It changes nothing, and goes on as far
// as it can after a failure.
func Diagnose(ctx context.Context, options Options) []Finding {
	return convert(upkeep.Diagnose(ctx, options), func(f upkeep.Finding) Finding {
		return Finding{Check: f.Check, Health: Health(f.Health), Detail: f.Detail, Mend: f.Mend}
	})
}
