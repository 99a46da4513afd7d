package task

import (
	"context"
	"fmt"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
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
		// A run that this call goes on from must outlast it too.
		ours[job.Record.ID], ours[job.Record.ResumeOf], ours[job.Record.InspectOf] = true, true, true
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
		grown = grown || run.Dir != "" && disk.Size(run.Dir) > history.MaxBytes/int64(2*settings.KeepRuns)
	}
	if grown {
		e.prune(context.WithoutCancel(ctx), settings.KeepRuns-len(runs), ours, warn)
	}
}

func (e *Engine) tidy(root string, keep int, warn func(string)) (dropped int) {
	tidied, err := worktree.Tidy(root, keep)
	if err != nil {
		warn(fmt.Sprintf("Some old worktree files could not be deleted: %v.", err))
	}
	for _, dir := range tidied.Abandoned {
		warn(fmt.Sprintf("%s holds unsaved work of a run that is no longer known. Copy what you need, then delete that folder.", dir))
	}
	return tidied.Dropped
}

// prune keeps the runs of this call and the newest keep others, within the limit
// on size, and any that hold the only copy of a result.
func (e *Engine) prune(ctx context.Context, keep int, ours map[record.ID]bool, warn func(string)) {
	if e.blind {
		return
	}
	_ = e.home.EmptyTrash() // the next prune tries again
	all, _ := e.store.List()
	budget := int64(history.MaxBytes)
	others := slices.DeleteFunc(slices.Clone(all), func(s history.Summary) bool {
		if ours[s.ID] {
			budget -= s.Bytes
		}
		return ours[s.ID]
	})
	old := history.Beyond(others, keep, budget, len(ours) == 0)
	if len(old) == 0 {
		return
	}
	precious := history.Precious(all, e.onBranches(ctx, old))
	var held []string
	var heldBytes int64
	var due []history.Summary
	for _, s := range slices.Backward(all) {
		if precious[s.ID] {
			held, heldBytes = append(held, string(s.ID)), heldBytes+s.Bytes
		}
	}
	for _, s := range old {
		if !precious[s.ID] && s.Status != record.Running && !worktree.Leased(e.home, string(s.ID)) {
			due = append(due, s)
		}
	}
	if err := e.drop(ctx, due); err != nil && ctx.Err() == nil {
		warn(fmt.Sprintf("Old runs could not be dropped: %v.", err))
	}
	if limit := e.Settings().KeepRuns; len(held) > limit || heldBytes > history.MaxBytes {
		warn(fmt.Sprintf("%s (%s) hold results that were neither applied nor discarded, so they are kept beyond the limit. To drop the oldest: devtask discard %s",
			text.Count(len(held), "run"), text.Bytes(heldBytes), held[0]))
	}
}

// onBranches tells which results a branch still has. Git is only asked about the
// old runs; for the others the record is believed.
func (e *Engine) onBranches(ctx context.Context, old []history.Summary) func(history.Summary) bool {
	byRepo := map[string][]git.Commit{}
	for _, s := range old {
		if s.Result.Branch != "" && !s.Result.Discarded && !s.Result.Applied {
			byRepo[s.Repo] = append(byRepo[s.Repo], s.Result.Commit)
		}
	}
	loose := map[git.Commit]bool{}
	for path, commits := range byRepo {
		if site, err := e.siteAt(ctx, path); err == nil {
			if off, offErr := site.repo.OffBranches(ctx, commits); offErr == nil {
				commits = off
			}
		}
		for _, commit := range commits {
			loose[commit] = true
		}
	}
	return func(s history.Summary) bool { return s.Result.Branch != "" && !loose[s.Result.Commit] }
}

// drop deletes runs: their refs first, so that no ref outlives its record.
func (e *Engine) drop(ctx context.Context, runs []history.Summary) error {
	patterns := map[string][]git.Ref{}
	for _, s := range runs {
		if s.Pins {
			patterns[s.Repo] = append(patterns[s.Repo], git.RunRef(string(s.ID), ""))
		}
	}
	for path, prefixes := range patterns {
		site, err := e.siteAt(ctx, path)
		if err != nil {
			continue // the repository went, and its refs with it
		}
		refs, err := site.repo.Refs(ctx, prefixes...)
		if err == nil {
			err = site.repo.DeleteRefs(ctx, refs...)
		}
		if err != nil {
			// Another devtask may have dropped the same runs just now.
			if left, listErr := site.repo.Refs(ctx, prefixes...); len(left) > 0 || listErr != nil {
				return err
			}
		}
	}
	for _, s := range runs {
		if err := e.store.Drop(s.ID); err != nil {
			return err
		}
	}
	return nil
}
