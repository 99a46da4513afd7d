package task

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/sync"
	"devtask/task/record"
)

// maxSquashSearch bounds the target's commits that are tried as a squash merge.
const maxSquashSearch = 50

// deleteMerged deletes the branches that are ours, are as we left them, and whose
// changes the target has.
func (e *Engine) deleteMerged(ctx context.Context, swept *Swept) error {
	site, err := e.siteAt(ctx, "")
	if err != nil {
		return err
	}
	settings := e.Settings()
	source, mode, err := site.source(settings.Sync)
	if err != nil {
		return err
	}
	target, err := source.Upstream(ctx, sync.Upstream{Remote: settings.Remote, Target: settings.Target, Mode: mode})
	if err != nil {
		return err
	}
	if head := string(site.repo.FullName(ctx, "HEAD")); target.Name == "HEAD" && (head == "HEAD" || regexp.MustCompile(`^refs/heads/(feat|wip)[/-]`).MatchString(head)) {
		return record.CodeUsage.Errorf("there is no remote's branch to compare with, and HEAD is not on a branch that results are merged into; name one with --target")
	}
	swept.Warnings = append(swept.Warnings, target.Warnings...)
	branches, err := site.repo.Refs(ctx, "refs/heads/feat/", "refs/heads/wip/", "refs/heads/feat-*", "refs/heads/wip-*")
	if err != nil {
		return err
	}
	inUse, err := site.repo.BranchesInUse(ctx)
	if err != nil {
		return err
	}
	for _, branch := range branches {
		name := strings.TrimPrefix(string(branch.Name), "refs/heads/")
		id := record.ID(name[strings.LastIndexByte(name, '-')+1:])
		run, loadErr := e.store.Load(id)
		recorded := loadErr == nil && run.Result != nil && run.Result.Branch == name
		switch {
		case name == target.Name || name == target.Target:
		case recorded && run.Result.Commit != branch.Commit:
			swept.Notices = append(swept.Notices, fmt.Sprintf("Kept %s, because someone has added to it.", name))
		case !recorded && site.repo.UnamendedRun(ctx, branch.Commit) != string(id):
		case !contains(ctx, site.repo, target.Commit, branch.Commit):
		case inUse[branch.Name]:
			swept.Notices = append(swept.Notices, fmt.Sprintf("Kept %s, because it is checked out.", name))
		default:
			err = site.repo.DeleteRefs(ctx, branch)
			if err != nil {
				return err
			}
			swept.Deleted = append(swept.Deleted, DeletedBranch{name, branch.Commit})
			if recorded {
				_ = e.mark(run, func(result *record.Result) { result.Applied = true }) // unmarked, it is only kept longer
			}
		}
	}
	return nil
}

// contains reports whether target has a commit's changes: as an ancestor, or
// because merging it into the target, now or at some point, changes nothing.
func contains(ctx context.Context, repo git.Repo, target, commit git.Commit) bool {
	base, found, err := repo.MergeBase(ctx, target, commit)
	if err != nil || !found || base == commit {
		return base == commit
	}
	changes, err := repo.Diff(ctx, base.Tree(), commit.Tree())
	if err != nil || len(changes) == 0 {
		return false
	}
	earlier, _ := repo.Touching(ctx, base, target, git.ChangedPaths(changes))
	return slices.ContainsFunc(append([]git.Commit{target}, earlier[:min(len(earlier), maxSquashSearch)]...), func(point git.Commit) bool {
		merged, _, mergeErr := repo.Merge(ctx, point, commit)
		tree, treeErr := repo.TreeOf(ctx, point)
		return mergeErr == nil && treeErr == nil && merged == tree
	})
}
