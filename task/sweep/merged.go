package sweep

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve/branchname"
	"devtask/sync"
	"devtask/task/plan"
	"devtask/task/project"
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
func DeleteMerged(ctx context.Context, proj *project.Project, swept *Swept) error {
	repo, err := proj.RepoAt(ctx, "")
	if err != nil {
		return err
	}
	source, err := repo.Source()
	if err != nil {
		return err
	}
	target, err := source.Upstream(ctx, plan.BaseOf(proj.Settings()).Upstream())
	if err != nil {
		return err
	}
	made, err := madeBranches(ctx, proj, repo.Repo)
	if err != nil {
		return err
	}
	if target.Name == "HEAD" && !isIntegrationBranch(repo.FullName(ctx, "HEAD"), made) {
		return record.CodeUsage.Errorf("there is no remote's branch to compare with, and HEAD is not on a branch " +
			"that results are merged into; name one with --target")
	}
	swept.Warnings = append(swept.Warnings, target.Warnings...)
	branches := asLeft(made, target, swept)
	contained, err := repo.Contained(ctx, target.Commit, tipsOf(branches))
	if err != nil {
		swept.Warnings = append(swept.Warnings,
			fmt.Sprintf("Kept the branches that could not be compared with %s: %v.", target.Name, err))
	}
	branches = slices.DeleteFunc(branches, func(b madeBranch) bool { return !contained[b.Commit] })
	for some := range slices.Chunk(branches, deleteAtOnce) {
		if err = deleteBranches(ctx, proj, repo.Repo, some, swept); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func isIntegrationBranch(head git.Ref, made []madeBranch) bool {
	isMade := slices.ContainsFunc(made, func(b madeBranch) bool { return b.Name == head })
	return head != "HEAD" && !isMade && !branchname.LooksUsual(shortName(head))
}

// asLeft picks the branches that are as their runs left them.
func asLeft(made []madeBranch, target sync.Base, swept *Swept) []madeBranch {
	var own []madeBranch
	for _, branch := range made {
		switch name := shortName(branch.Name); {
		case name == target.Name || name == target.Target:
		case branch.left != branch.Commit:
			swept.Notices = append(swept.Notices, fmt.Sprintf("Kept %s, because someone has added to it.", name))
		default:
			own = append(own, branch)
		}
	}
	return own
}

// deleteBranches deletes those that nobody is using. One that fails stops no other.
func deleteBranches(
	ctx context.Context, proj *project.Project, repo git.Repo, branches []madeBranch, swept *Swept,
) error {
	inUse, err := repo.BranchesInUse(ctx)
	if err != nil {
		return err
	}
	var free []madeBranch
	for _, branch := range branches {
		name := shortName(branch.Name)
		if inUse[branch.Name] {
			swept.Notices = append(swept.Notices, fmt.Sprintf("Kept %s, because it is checked out.", name))
			continue
		}
		if branch.run != "" {
			release, claimErr := proj.Store.Claim(ctx, branch.run, sweepPatience)
			if claimErr != nil {
				swept.Notices = append(swept.Notices, fmt.Sprintf("Kept %s: %v.", name, claimErr))
				continue
			}
			defer release()
		}
		free = append(free, branch)
	}
	return deleteAllOrEach(ctx, proj, repo, free, swept)
}

func deleteAllOrEach(
	ctx context.Context, proj *project.Project, repo git.Repo, branches []madeBranch, swept *Swept,
) error {
	refs := make([]git.RefInfo, len(branches))
	for i, branch := range branches {
		refs[i] = branch.RefInfo
	}
	err := repo.DeleteRefs(ctx, refs...)
	switch {
	case err == nil:
		for _, branch := range branches {
			name := shortName(branch.Name)
			swept.Deleted = append(swept.Deleted, DeletedBranch{Name: name, Commit: branch.Commit})
			if run, recorded := branch.record(proj); recorded {
				// Unmarked, the run is only kept longer.
				_ = proj.Store.UpdateResult(run.ID, func(result *record.Result) { result.Applied, result.Left = true, nil })
			}
		}
	case ctx.Err() != nil || disk.Exists(filepath.Join(repo.Common, "packed-refs.lock")):
		return err // every other branch would wait as long, and fail too
	case len(branches) == 1:
		name := shortName(branches[0].Name)
		swept.Warnings = append(swept.Warnings,
			fmt.Sprintf("Could not delete the merged branch %s (%s).", name, text.Safe(err.Error())))
	default:
		for one := range slices.Chunk(branches, 1) {
			if err = deleteAllOrEach(ctx, proj, repo, one, swept); err != nil {
				return err
			}
		}
	}
	return nil
}
