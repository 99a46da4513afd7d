package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/task/history"
	"devtask/task/project"
	"devtask/task/record"
)

// PinnedBytes is the size of the git objects that only these runs keep. What cannot be measured is left out.
func PinnedBytes(ctx context.Context, proj *project.Project, runs []history.Summary) (total int64) {
	for path, pinning := range byRepository(runs) {
		repo, err := proj.RepoAt(ctx, path)
		if err != nil {
			continue
		}
		refs, _ := repo.Refs(ctx, git.RunRefs)
		pins := byRun(append(refs, repo.Hidden(ctx)...))
		var commits []git.Commit
		for _, id := range pinning {
			for _, ref := range pins[id] {
				commits = append(commits, ref.Commit)
			}
		}
		size, _ := repo.PinnedBytes(ctx, commits)
		total += size
	}
	return total
}

// byRepository groups the runs that may have refs by where those are.
func byRepository(runs []history.Summary) map[string][]record.ID {
	groups := map[string][]record.ID{}
	for _, run := range runs {
		if run.Pins {
			groups[run.Repo] = append(groups[run.Repo], run.ID)
		}
	}
	return groups
}

// refsOfRuns lists the refs of at least the given runs. With none it lists those of all.
func refsOfRuns(ctx context.Context, repo git.Repo, ids ...record.ID) (map[record.ID][]git.RefInfo, error) {
	pattern := git.Ref(git.RunRefs)
	if len(ids) == 1 {
		pattern = git.RunRef(string(ids[0]), "")
	}
	refs, err := repo.Refs(ctx, pattern)
	return byRun(refs), err
}

func byRun(pins []git.RefInfo) map[record.ID][]git.RefInfo {
	groups := map[record.ID][]git.RefInfo{}
	for _, pin := range pins {
		id, _, _ := strings.Cut(strings.TrimPrefix(string(pin.Name), git.RunRefs), "/")
		groups[record.ID(id)] = append(groups[record.ID(id)], pin)
	}
	return groups
}

// Drop deletes runs: their refs first, so that no ref outlives its record. A run
// that cannot be dropped does not hold up the others, and the first such is reported.
func Drop(ctx context.Context, proj *project.Project, runs []history.Summary) error {
	if proj.Caller != nil { // its repository is a worktree's own, which has no pins to delete
		runs = slices.DeleteFunc(slices.Clone(runs), func(run history.Summary) bool { return run.Pins })
	}
	stuck := map[record.ID]error{}
	for path, ids := range byRepository(runs) {
		repo, err := proj.RepoAt(ctx, path)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil { // if the repository went, so did its refs
			unpin(ctx, repo.Repo, ids, stuck)
			forget(ctx, repo.Repo, ids, stuck)
		}
	}
	var first error
	for _, run := range runs {
		err := stuck[run.ID]
		if err == nil {
			err = proj.Store.Drop(run.ID)
		}
		if err != nil && first == nil {
			first = fmt.Errorf("run %s: %w", run.ID, err)
		}
	}
	return first
}

// unpin deletes the refs of runs, and records in stuck the runs for which that failed.
func unpin(ctx context.Context, repo git.Repo, ids []record.ID, stuck map[record.ID]error) {
	groups, err := refsOfRuns(ctx, repo, ids...)
	var refs []git.RefInfo
	for _, id := range ids {
		repo.RemoveDeadLocks(git.RunRef(string(id), ""))
		refs = append(refs, groups[id]...)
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

// forget drops the hidden pins of the runs that are not stuck.
func forget(ctx context.Context, repo git.Repo, ids []record.ID, stuck map[record.ID]error) {
	var prefixes []git.Ref
	for _, id := range ids {
		if stuck[id] == nil {
			prefixes = append(prefixes, git.RunRef(string(id), ""))
		}
	}
	err := repo.Forget(ctx, prefixes...)
	for _, id := range ids {
		stuck[id] = cmp.Or(stuck[id], err)
	}
}
