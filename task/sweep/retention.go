package sweep

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/worktree"
)

// PruneDuring enforces the limits on disk use. It is called while a call runs, so that it adds nothing to its
// time.
func PruneDuring(ctx context.Context, proj *project.Project, plans []plan.Plan) (warnings []string) {
	if i := slices.IndexFunc(plans, func(p plan.Plan) bool { return p.Place.Isolated }); i >= 0 {
		// An interrupted call does not wait for old trees to be deleted. The next one empties the trash.
		tidied := make(chan []string, 1)
		go func() {
			var swept Report
			swept.tidy(plans[i].Tree.Root, poolSize(proj))
			tidied <- slices.Concat(swept.Notices, swept.Warnings)
		}()
		select {
		case warnings = <-tidied:
		case <-ctx.Done():
			return nil
		}
	}
	// Counting directories is enough here, because a large run prunes when it ends. So does a call with
	// several runs: pruning now might drop the remembered passes that they are about to look up.
	if keep := proj.Settings().KeepRuns; len(plans) == 1 && len(proj.Store.IDs())+1 > keep {
		warnings = append(warnings, prune(ctx, proj, keep-1, runsOf(plans)).Notes()...)
	}
	return warnings
}

// PruneAfter prunes the history after a call with several runs, or with one that is large enough to break the
// size limit.
func PruneAfter(ctx context.Context, proj *project.Project, plans []plan.Plan, runs []record.Run) (warnings []string) {
	keep := proj.Settings().KeepRuns
	isLarge := func(run record.Run) bool {
		return run.Dir != "" && disk.Size(run.Dir)+run.NewData > history.MaxBytes/int64(2*keep)
	}
	if len(runs) < 2 && !slices.ContainsFunc(runs, isLarge) {
		return nil
	}
	return prune(context.WithoutCancel(ctx), proj, keep-len(runs), runsOf(plans)).Notes()
}

// PruneHistory brings the history within its limits, and deletes the files of the runs that were dropped.
func PruneHistory(ctx context.Context, proj *project.Project, swept *Report) {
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

// prune keeps the runs of this call and the newest keep others, within the limit
// on size, and any that hold the only copy of something or that a live call needs.
func prune(ctx context.Context, proj *project.Project, keep int, ours map[record.ID]bool) (pruned Report) {
	if proj.ConfigErr != nil {
		return pruned // the limits are not known
	}
	_ = proj.Home.EmptyTrash() // the next prune tries again
	all, _ := proj.Store.List()
	weigh := func(runs []history.Summary) int64 { return diskUse(ctx, proj, runs, len(ours) == 0) }
	old := beyondLimits(all, ours, keep, weigh)
	if len(old) == 0 {
		return pruned
	}
	irreplaceable := history.Irreplaceable(all, onBranches(ctx, proj, old))
	recent := history.Recent(all, time.Now())
	isHeld := func(run history.Summary) bool { return irreplaceable[run.ID] || recent[run.ID] }
	due := slices.DeleteFunc(old, func(run history.Summary) bool { return isHeld(run) || isNeeded(proj, run) })
	if err := Drop(ctx, proj, due); err != nil && ctx.Err() == nil {
		pruned.warn("Some old runs could not be dropped: %v.", err)
	}
	held := slices.DeleteFunc(all, func(run history.Summary) bool { return !isHeld(run) })
	// Runs that expire by themselves count only towards the size.
	if size := weigh(held); len(irreplaceable) > proj.Settings().KeepRuns || size > history.MaxBytes {
		pruned.Notices = []string{fmt.Sprintf("%s (%s) hold the only copy of a result or of your files, so they "+
			"are kept beyond the limit. To drop the oldest: devtask discard %s",
			text.Count(len(held), "run"), text.Bytes(size), held[len(held)-1].ID)}
	}
	return pruned
}

// beyondLimits returns the runs, given newest first, for which there is no room beside
// ours. Where no run is ours, the newest always stays.
func beyondLimits(
	all []history.Summary, ours map[record.ID]bool, keep int, weigh func([]history.Summary) int64,
) []history.Summary {
	var mine, others []history.Summary
	for _, run := range all {
		if ours[run.ID] {
			mine = append(mine, run)
		} else {
			others = append(others, run)
		}
	}
	least := 0
	if len(ours) == 0 {
		least = min(1, len(others))
	}
	fits := func(count int) bool { return weigh(slices.Concat(mine, others[:count])) <= history.MaxBytes }
	count := min(max(keep, least), len(others))
	if !fits(count) {
		count = max(least, sort.Search(count, func(i int) bool { return !fits(i + 1) }))
	}
	return others[count:]
}

// isNeeded reports whether a run is live, is being applied, is in use by a live call, or has work on a runner.
func isNeeded(proj *project.Project, run history.Summary) bool {
	isBeingApplied := disk.Exists(filepath.Join(proj.Store.RunDir(run.ID, ""), "applying"))
	return run.Status == record.Running || worktree.Leased(proj.Home, string(run.ID)) || proj.Store.InUse(run.ID) ||
		isBeingApplied || run.Runner != "" && remote.IsPending(proj.Home, run.ID)
}

// diskUse is the size of the runs' directories and of the objects that only they keep. The recorded sizes
// count a shared file once for each run, so unless exact is set, git is asked only when they exceed the limit.
func diskUse(ctx context.Context, proj *project.Project, runs []history.Summary, exact bool) int64 {
	var dirs, pinned int64
	for _, run := range runs {
		dirs += run.Bytes
		pinned += run.NewData
	}
	if exact || dirs+pinned > history.MaxBytes {
		pinned = PinnedBytes(ctx, proj, runs)
	}
	return dirs + pinned
}

// onBranches returns a function that reports whether a branch still has a run's result. Git is asked only
// about the old runs; for the others the record is trusted.
func onBranches(ctx context.Context, proj *project.Project, old []history.Summary) func(history.Summary) bool {
	byRepo := map[string][]record.Result{}
	for _, run := range old {
		if result := run.Result; result.Branch != "" && !result.Discarded && !result.Applied {
			byRepo[run.Repo] = append(byRepo[run.Repo], result)
		}
	}
	loose := map[git.Commit]bool{}
	for path, results := range byRepo {
		repo, err := proj.RepoAt(ctx, path)
		var commits []git.Commit
		for _, result := range results {
			// Git would read every branch and its commit, although the run's own has seldom moved.
			if err != nil || !repo.IsLooseAt(result.Branch, result.Commit) {
				commits = append(commits, result.Commit)
			}
		}
		if err == nil && len(commits) > 0 {
			if off, offErr := repo.OffBranches(ctx, commits); offErr == nil {
				commits = off
			}
		}
		for _, commit := range commits {
			loose[commit] = true
		}
	}
	return func(run history.Summary) bool { return run.Result.Branch != "" && !loose[run.Result.Commit] }
}
