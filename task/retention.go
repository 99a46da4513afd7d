package task

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/worktree"
)

// prune keeps the runs of this call and the newest keep others, within the limit
// on size, and any that hold the only copy of a result or that a live call needs.
func (e *Engine) prune(ctx context.Context, keep int, ours map[record.ID]bool, warn func(string)) {
	if e.blind {
		return
	}
	_ = e.home.EmptyTrash() // the next prune tries again
	all, _ := e.store.List()
	mine := slices.DeleteFunc(slices.Clone(all), func(s history.Summary) bool { return !ours[s.ID] })
	others := slices.DeleteFunc(slices.Clone(all), func(s history.Summary) bool { return ours[s.ID] })
	weigh := e.scales(ctx, len(ours) == 0)
	least := 0
	if len(ours) == 0 {
		least = 1
	}
	fits := func(count int) bool { return weigh(slices.Concat(mine, others[:count])) <= history.MaxBytes }
	count := min(max(keep, least), len(others))
	if !fits(count) {
		count = max(least, sort.Search(count, func(i int) bool { return !fits(i + 1) }))
	}
	old := others[min(count, len(others)):]
	if len(old) == 0 {
		return
	}
	precious := history.Precious(all, e.onBranches(ctx, old))
	due := slices.DeleteFunc(slices.Clone(old), func(s history.Summary) bool { return precious[s.ID] || e.isNeeded(s) })
	if err := e.drop(ctx, due); err != nil && ctx.Err() == nil {
		warn(fmt.Sprintf("Some old runs could not be dropped: %v.", err))
	}
	held := slices.DeleteFunc(all, func(s history.Summary) bool { return !precious[s.ID] })
	if size := weigh(held); len(held) > e.Settings().KeepRuns || size > history.MaxBytes {
		warn(fmt.Sprintf("%s (%s) hold results that were neither applied nor discarded, so they are kept beyond "+
			"the limit. To drop the oldest: devtask discard %s", text.Count(len(held), "run"), text.Bytes(size), held[len(held)-1].ID))
	}
}

// isNeeded reports whether a run is under way, or something that is builds on it.
func (e *Engine) isNeeded(s history.Summary) bool {
	return s.Status == record.Running || worktree.Leased(e.home, string(s.ID)) || e.store.InUse(s.ID) ||
		disk.Exists(filepath.Join(e.store.Folder(s.ID, ""), "applying"))
}

// scales returns a function that weighs runs: their folders, and the objects that
// only they keep. Unless exact is set, git is only asked when the sizes on record,
// which count a file once for each run that has it, pass the limit.
func (e *Engine) scales(ctx context.Context, exact bool) func([]history.Summary) int64 {
	return func(runs []history.Summary) int64 {
		var folders, pinned int64
		for _, s := range runs {
			folders += s.Bytes
			pinned += s.NewData
		}
		if exact || folders+pinned > history.MaxBytes {
			pinned = e.pinnedBytes(ctx, runs)
		}
		return folders + pinned
	}
}

// pinnedBytes leaves out what cannot be measured.
func (e *Engine) pinnedBytes(ctx context.Context, runs []history.Summary) (total int64) {
	for path, pinning := range byRepository(runs) {
		site, err := e.siteAt(ctx, path)
		if err != nil {
			continue
		}
		refs, _ := refsOfRuns(ctx, site.repo)
		var commits []git.Commit
		for _, id := range pinning {
			for _, ref := range refs[id] {
				commits = append(commits, ref.Commit)
			}
		}
		size, _ := site.repo.PinnedBytes(ctx, commits)
		total += size
	}
	return total
}

// byRepository groups the runs that may have refs by where those are.
func byRepository(runs []history.Summary) map[string][]record.ID {
	groups := map[string][]record.ID{}
	for _, s := range runs {
		if s.Pins {
			groups[s.Repo] = append(groups[s.Repo], s.ID)
		}
	}
	return groups
}

const runRefs = "refs/devtask/runs/"

// refsOfRuns lists the refs of the given runs, or with none of all.
func refsOfRuns(ctx context.Context, repo git.Repo, ids ...record.ID) (map[record.ID][]git.RefInfo, error) {
	pattern := git.Ref(runRefs)
	if len(ids) == 1 {
		pattern = git.RunRef(string(ids[0]), "")
	}
	refs, err := repo.Refs(ctx, pattern)
	byRun := map[record.ID][]git.RefInfo{}
	for _, ref := range refs {
		id, _, _ := strings.Cut(strings.TrimPrefix(string(ref.Name), runRefs), "/")
		byRun[record.ID(id)] = append(byRun[record.ID(id)], ref)
	}
	return byRun, err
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

// drop deletes runs: their refs first, so that no ref outlives its record. A run
// that cannot be dropped does not hold up the others, and the first such is reported.
func (e *Engine) drop(ctx context.Context, runs []history.Summary) error {
	stuck := map[record.ID]error{}
	for path, ids := range byRepository(runs) {
		// If the repository went, so did its refs.
		if site, err := e.siteAt(ctx, path); err == nil {
			unpin(ctx, site.repo, ids, stuck)
		}
	}
	var first error
	for _, s := range runs {
		err := stuck[s.ID]
		if err == nil {
			err = e.store.Drop(s.ID)
		}
		if err != nil && first == nil {
			first = fmt.Errorf("run %s: %w", s.ID, err)
		}
	}
	return first
}

// unpin deletes the refs of runs, and notes in stuck those that keep some.
func unpin(ctx context.Context, repo git.Repo, ids []record.ID, stuck map[record.ID]error) {
	byRun, err := refsOfRuns(ctx, repo, ids...)
	var refs []git.RefInfo
	for _, id := range ids {
		repo.RemoveDeadLocks(git.RunRef(string(id), ""))
		refs = append(refs, byRun[id]...)
	}
	if err == nil {
		err = repo.DeleteRefs(ctx, refs...)
	}
	failure, byGit := errors.AsType[*git.Error](err)
	switch {
	case err == nil:
	case byGit && failure.AboutOneRef() && len(ids) > 1:
		unpin(ctx, repo, ids[:len(ids)/2], stuck)
		unpin(ctx, repo, ids[len(ids)/2:], stuck)
	default:
		// Another devtask may have dropped the same runs just now.
		left, listErr := refsOfRuns(ctx, repo, ids...)
		for _, id := range ids {
			if len(left[id]) > 0 || listErr != nil {
				stuck[id] = err
			}
		}
	}
}
