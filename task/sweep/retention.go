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
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/worktree"
)

// prune keeps the runs of this call and the newest keep others, within the limit
// on size, and any that hold the only copy of something or that a live call needs.
func prune(ctx context.Context, proj *project.Project, keep int, ours map[record.ID]bool) (pruned Swept) {
	if proj.ConfigErr != nil {
		return pruned // the limits are not known
	}
	_ = proj.Home.EmptyTrash() // the next prune tries again
	all, _ := proj.Store.List()
	weigh := func(runs []history.Summary) int64 { return weight(ctx, proj, runs, len(ours) == 0) }
	old := beyondLimits(all, ours, keep, weigh)
	if len(old) == 0 {
		return pruned
	}
	precious := history.Precious(all, onBranches(ctx, proj, old))
	recent := history.Recent(all, time.Now())
	isHeld := func(run history.Summary) bool { return precious[run.ID] || recent[run.ID] }
	due := slices.DeleteFunc(old, func(run history.Summary) bool { return isHeld(run) || isNeeded(proj, run) })
	if err := Drop(ctx, proj, due); err != nil && ctx.Err() == nil {
		pruned.warn("Some old runs could not be dropped: %v.", err)
	}
	held := slices.DeleteFunc(all, func(run history.Summary) bool { return !isHeld(run) })
	// Those that go by themselves after a time only warn by their size.
	if size := weigh(held); len(precious) > proj.Settings().KeepRuns || size > history.MaxBytes {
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

// isNeeded reports whether a run is under way, or something that is builds on it.
func isNeeded(proj *project.Project, run history.Summary) bool {
	isBeingApplied := disk.Exists(filepath.Join(proj.Store.Folder(run.ID, ""), "applying"))
	return run.Status == record.Running || worktree.Leased(proj.Home, string(run.ID)) || proj.Store.InUse(run.ID) ||
		isBeingApplied || run.Runner != "" && remote.HasTicket(proj.Home, run.ID)
}

// weight is the size of runs' folders, and of the objects that only they keep. Unless
// exact is set, git is only asked when the sizes on record, which count a file once
// for each run that has it, pass the limit.
func weight(ctx context.Context, proj *project.Project, runs []history.Summary, exact bool) int64 {
	var folders, pinned int64
	for _, run := range runs {
		folders += run.Bytes
		pinned += run.NewData
	}
	if exact || folders+pinned > history.MaxBytes {
		pinned = PinnedBytes(ctx, proj, runs)
	}
	return folders + pinned
}

// onBranches tells which results a branch still has. Git is only asked about the
// old runs; for the others the record is believed.
func onBranches(ctx context.Context, proj *project.Project, old []history.Summary) func(history.Summary) bool {
	byRepo := map[string][]git.Commit{}
	for _, run := range old {
		if result := run.Result; result.Branch != "" && !result.Discarded && !result.Applied {
			byRepo[run.Repo] = append(byRepo[run.Repo], result.Commit)
		}
	}
	loose := map[git.Commit]bool{}
	for path, commits := range byRepo {
		if repo, err := proj.RepoAt(ctx, path); err == nil {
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
