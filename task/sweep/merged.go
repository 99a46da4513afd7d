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
	// claimTimeout is short, since a claimed result can wait for the next sweep.
	claimTimeout = 100 * time.Millisecond
)

// DeleteMerged deletes the branches that runs made, that have not moved since, and whose changes the target
// has.
func DeleteMerged(ctx context.Context, proj *project.Project, swept *Report) error {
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
	made, err := runBranches(ctx, proj, repo.Repo)
	if err != nil {
		return err
	}
	if target.Name == "HEAD" && !isIntegrationBranch(repo.FullName(ctx, "HEAD"), made) {
		return record.CodeUsage.Errorf("there is no remote's branch to compare with, and HEAD is not on a branch " +
			"that results are merged into; name one with --target")
	}
	swept.Warnings = append(swept.Warnings, target.Warnings...)
	branches := unmoved(made, target, swept)
	contained, err := repo.Contained(ctx, target.Commit, tipsOf(branches))
	if err != nil {
		swept.Warnings = append(swept.Warnings,
			fmt.Sprintf("Kept the branches that could not be compared with %s: %v.", target.Name, err))
	}
	branches = slices.DeleteFunc(branches, func(b runBranch) bool { return !contained[b.Commit] })
	for some := range slices.Chunk(branches, deleteAtOnce) {
		if err = deleteBranches(ctx, proj, repo.Repo, some, swept); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func isIntegrationBranch(head git.Ref, made []runBranch) bool {
	isMade := slices.ContainsFunc(made, func(b runBranch) bool { return b.Name == head })
	return head != "HEAD" && !isMade && !branchname.LooksDefault(head.Short())
}

// unmoved picks the branches that are still where their runs left them.
func unmoved(made []runBranch, target sync.Base, swept *Report) []runBranch {
	var own []runBranch
	for _, branch := range made {
		switch name := branch.Name.Short(); {
		case name == target.Name || name == target.Target:
		case branch.left != branch.Commit:
			swept.Notices = append(swept.Notices, fmt.Sprintf("Kept %s, because someone has added to it.", name))
		default:
			own = append(own, branch)
		}
	}
	return own
}

// deleteBranches deletes those that are not checked out or claimed. One failure does not stop the others.
func deleteBranches(
	ctx context.Context, proj *project.Project, repo git.Repo, branches []runBranch, swept *Report,
) error {
	inUse, err := repo.BranchesInUse(ctx)
	if err != nil {
		return err
	}
	var free []runBranch
	for _, branch := range branches {
		name := branch.Name.Short()
		if inUse[branch.Name] {
			swept.Notices = append(swept.Notices, fmt.Sprintf("Kept %s, because it is checked out.", name))
			continue
		}
		if branch.run != "" {
			release, claimErr := proj.Store.Claim(ctx, branch.run, claimTimeout)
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
	ctx context.Context, proj *project.Project, repo git.Repo, branches []runBranch, swept *Report,
) error {
	refs := make([]git.RefInfo, len(branches))
	for i, branch := range branches {
		refs[i] = branch.RefInfo
	}
	err := repo.DeleteRefs(ctx, refs...)
	switch {
	case err == nil:
		for _, branch := range branches {
			name := branch.Name.Short()
			swept.Deleted = append(swept.Deleted, DeletedBranch{Name: name, Commit: branch.Commit})
			if branch.run != "" {
				// If this fails, the run is only kept longer.
				_ = proj.Store.UpdateResult(branch.run, func(r *record.Result) { r.Applied, r.Left = true, nil })
			}
		}
	case ctx.Err() != nil || disk.Exists(filepath.Join(repo.Common, "packed-refs.lock")):
		return err // every other branch would wait as long, and fail too
	case len(branches) == 1:
		name := branches[0].Name.Short()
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

// runBranch is a branch that a run made.
type runBranch struct {
	git.RefInfo
	// run is empty once its record has gone.
	run record.ID
	// left is the commit at which the run left the branch.
	left git.Commit
}

// runBranches identifies a branch by its run's record, or else by the trailers of its tip. Either must give
// its exact name: another branch at the same commit is the user's.
func runBranches(ctx context.Context, proj *project.Project, repo git.Repo) ([]runBranch, error) {
	refs, err := repo.Refs(ctx, "refs/heads/")
	if err != nil {
		return nil, err
	}
	recorded, hasBranch := map[git.Ref]runBranch{}, map[record.ID]bool{}
	runs, _ := proj.Store.List() // a damaged record counts as gone
	for _, run := range runs {
		if run.Result.Branch != "" {
			recorded[git.Branch(run.Result.Branch)] = runBranch{run: run.ID, left: run.Result.Commit}
			hasBranch[run.ID] = true
		}
	}
	branches := make([]runBranch, len(refs))
	for i, ref := range refs {
		branches[i] = recorded[ref.Name]
		branches[i].RefInfo = ref
	}
	makers, err := repo.UnamendedRuns(ctx, tipsOf(branches))
	for i, branch := range branches {
		maker := makers[branch.Commit]
		isKnown := branch.run != "" || hasBranch[record.ID(maker.Run)]
		if !isKnown && branchname.IsOf(branch.Name.Short(), maker.Run, maker.Branch) {
			branches[i].left = branch.Commit
		}
	}
	return slices.DeleteFunc(branches, func(b runBranch) bool { return b.left == "" }), err
}

func tipsOf(branches []runBranch) []git.Commit {
	tips := make([]git.Commit, len(branches))
	for i, branch := range branches {
		tips[i] = branch.Commit
	}
	return tips
}
