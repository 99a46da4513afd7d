package results

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/sync"
	"devtask/task/internal/plan"
	"devtask/task/internal/site"
	"devtask/task/internal/upkeep"
	"devtask/task/record"
)

const (
	// deleteAtOnce bounds the branches of one transaction, each of which holds a claim.
	deleteAtOnce = 64
	// sweepPatience is short, since a result that is claimed can wait for the next sweep.
	sweepPatience = 100 * time.Millisecond
)

// DeleteMerged deletes the branches that are ours, are as we left them, and whose
// changes the target has.
func DeleteMerged(ctx context.Context, s *site.Site, swept *upkeep.Swept) error {
	repo, err := s.RepoAt(ctx, "")
	if err != nil {
		return err
	}
	source, err := repo.Source()
	if err != nil {
		return err
	}
	target, err := source.Upstream(ctx, plan.BaseOf(s.Settings()).Upstream())
	if err != nil {
		return err
	}
	if target.Name == "HEAD" && !isIntegrationBranch(repo.FullName(ctx, "HEAD")) {
		return record.CodeUsage.Errorf("there is no remote's branch to compare with, and HEAD is not on a branch " +
			"that results are merged into; name one with --target")
	}
	swept.Warnings = append(swept.Warnings, target.Warnings...)
	branches, err := ownBranches(ctx, s, repo.Repo, target, swept)
	if err != nil {
		return err
	}
	contained, err := repo.Contained(ctx, target.Commit, tipsOf(branches))
	if err != nil {
		swept.Warnings = append(swept.Warnings,
			fmt.Sprintf("Kept the branches that could not be compared with %s: %v.", target.Name, err))
	}
	branches = slices.DeleteFunc(branches, func(b git.RefInfo) bool { return !contained[b.Commit] })
	for some := range slices.Chunk(branches, deleteAtOnce) {
		if err = deleteBranches(ctx, s, repo.Repo, some, swept); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func isIntegrationBranch(head git.Ref) bool {
	return head != "HEAD" && !regexp.MustCompile(`^refs/heads/(feat|wip)[/-]`).MatchString(string(head))
}

// ownBranches lists the branches that runs made, and that are as they left them.
func ownBranches(
	ctx context.Context, s *site.Site, repo git.Repo, target sync.Base, swept *upkeep.Swept,
) ([]git.RefInfo, error) {
	branches, err := repo.Refs(ctx, "refs/heads/feat/", "refs/heads/wip/", "refs/heads/feat-*", "refs/heads/wip-*")
	if err != nil {
		return nil, err
	}
	madeBy, err := repo.UnamendedRuns(ctx, tipsOf(branches))
	var own []git.RefInfo
	for _, branch := range branches {
		name, id := branchAndRun(branch)
		run, recorded := runOfBranch(s, branch)
		switch {
		case name == target.Name || name == target.Target:
		case recorded && run.Result.Commit != branch.Commit:
			swept.Notices = append(swept.Notices, fmt.Sprintf("Kept %s, because someone has added to it.", name))
		case recorded || madeBy[branch.Commit] == string(id) && id != "":
			own = append(own, branch)
		}
	}
	return own, err
}

// deleteBranches deletes those that nobody is using. One that fails stops no other.
func deleteBranches(
	ctx context.Context, s *site.Site, repo git.Repo, branches []git.RefInfo, swept *upkeep.Swept,
) error {
	inUse, err := repo.BranchesInUse(ctx)
	if err != nil {
		return err
	}
	var free []git.RefInfo
	for _, branch := range branches {
		name, id := branchAndRun(branch)
		if inUse[branch.Name] {
			swept.Notices = append(swept.Notices, fmt.Sprintf("Kept %s, because it is checked out.", name))
			continue
		}
		if _, recorded := runOfBranch(s, branch); recorded {
			release, claimErr := claim(ctx, s, id, sweepPatience)
			if claimErr != nil {
				swept.Notices = append(swept.Notices, fmt.Sprintf("Kept %s: %v.", name, claimErr))
				continue
			}
			defer release()
		}
		free = append(free, branch)
	}
	return deleteAllOrEach(ctx, s, repo, free, swept)
}

func deleteAllOrEach(
	ctx context.Context, s *site.Site, repo git.Repo, branches []git.RefInfo, swept *upkeep.Swept,
) error {
	err := repo.DeleteRefs(ctx, branches...)
	switch {
	case err == nil:
		for _, branch := range branches {
			name, _ := branchAndRun(branch)
			swept.Deleted = append(swept.Deleted, upkeep.DeletedBranch{Name: name, Commit: branch.Commit})
			if run, recorded := runOfBranch(s, branch); recorded {
				// Unmarked, the run is only kept longer.
				_ = mark(s, run, func(result *record.Result) { result.Applied = true })
			}
		}
	case ctx.Err() != nil || disk.Exists(filepath.Join(repo.Common, "packed-refs.lock")):
		return err // every other branch would wait as long, and fail too
	case len(branches) == 1:
		name, _ := branchAndRun(branches[0])
		swept.Warnings = append(swept.Warnings,
			fmt.Sprintf("Could not delete the merged branch %s (%s).", name, text.Safe(err.Error())))
	default:
		for one := range slices.Chunk(branches, 1) {
			if err = deleteAllOrEach(ctx, s, repo, one, swept); err != nil {
				return err
			}
		}
	}
	return nil
}

func branchAndRun(branch git.RefInfo) (string, record.ID) {
	name := strings.TrimPrefix(string(branch.Name), "refs/heads/")
	return name, record.ID(name[strings.LastIndexByte(name, '-')+1:])
}

// runOfBranch reads the record of the run that made a branch, if it is still kept.
func runOfBranch(s *site.Site, branch git.RefInfo) (record.Run, bool) {
	name, id := branchAndRun(branch)
	run, err := s.Store.Load(id)
	return run, err == nil && run.Result != nil && run.Result.Branch == name
}

func tipsOf(branches []git.RefInfo) []git.Commit {
	tips := make([]git.Commit, len(branches))
	for i, branch := range branches {
		tips[i] = branch.Commit
	}
	return tips
}
