package task

import (
	"context"
	"fmt"
	"math"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/worktree"
)

// housekeep applies the limits on disk use. It runs beside a call's jobs, so that
// it adds nothing to their time.
func (e *Engine) housekeep(ctx context.Context, jobs []Job, settings config.Settings, warn func(string)) {
	if i := slices.IndexFunc(jobs, func(j Job) bool { return j.Record.Isolated }); i >= 0 {
		e.tidy(e.worktreeRoot(jobs[i].site, jobs[i].Settings), settings.PoolSize, warn)
	}
	ours := map[record.ID]bool{}
	for _, job := range jobs {
		ours[job.Record.ID] = true
		for _, id := range job.sources() {
			ours[id] = true
		}
	}
	// Counting folders is enough to tell that nothing is due, since a run that is
	// large enough to matter prunes when it ends. So does a call with several jobs,
	// which might otherwise drop the passes that they are about to look for.
	if len(jobs) == 1 && len(e.store.IDs())+1 > settings.KeepRuns {
		e.prune(ctx, settings.KeepRuns-len(jobs), ours, warn)
	}
}

// pruneIfGrown prunes after runs that are many, or large enough to break the limit on size.
func (e *Engine) pruneIfGrown(ctx context.Context, runs []record.Run, settings config.Settings, warn func(string)) {
	ours, grown := map[record.ID]bool{}, len(runs) > 1
	for _, run := range runs {
		ours[run.ID] = true
		for _, id := range (Job{Record: run}).sources() {
			ours[id] = true
		}
		grown = grown || run.Dir != "" && disk.Size(run.Dir)+run.NewData > history.MaxBytes/int64(2*settings.KeepRuns)
	}
	if grown {
		e.prune(context.WithoutCancel(ctx), settings.KeepRuns-len(runs), ours, warn)
	}
}

func (e *Engine) tidy(root string, keep int, warn func(string)) (dropped int) {
	if e.blind && keep > 0 {
		keep = math.MaxInt // the project's own bound is not known
	}
	tidied, err := worktree.Tidy(root, keep)
	if err != nil {
		warn(fmt.Sprintf("Some old worktree files could not be deleted: %v.", err))
	}
	for _, dir := range tidied.Abandoned {
		warn(fmt.Sprintf("%s holds unsaved work of a run that is no longer known. Copy what you need, then delete that folder.", dir))
	}
	return tidied.Dropped
}

// sources are the runs that a job goes on from, and that must outlast it.
func (j Job) sources() []record.ID {
	ids := []record.ID{j.Record.ResumeOf, j.Record.InspectOf}
	if v := j.Record.Verification; v != nil {
		ids = append(ids, v.Of)
	}
	return slices.DeleteFunc(ids, func(id record.ID) bool { return id == "" })
}
