package sweep

import (
	"context"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/preserve/branchname"
	"devtask/task/project"
	"devtask/task/record"
)

// madeBranch is a branch that a run made.
type madeBranch struct {
	git.RefInfo
	// run is empty once its record has gone.
	run record.ID
	// left is where the run left the branch.
	left git.Commit
}

// madeBranches knows a branch by its run's record, or without one by the trailers of its
// tip. Either must give its very name: another branch at the same commit is the user's.
func madeBranches(ctx context.Context, proj *project.Project, repo git.Repo) ([]madeBranch, error) {
	refs, err := repo.Refs(ctx, "refs/heads/")
	if err != nil {
		return nil, err
	}
	recorded, hasBranch := map[git.Ref]madeBranch{}, map[record.ID]bool{}
	runs, _ := proj.Store.List() // a damaged record counts as gone
	for _, run := range runs {
		if run.Result.Branch != "" {
			recorded[git.Branch(run.Result.Branch)] = madeBranch{run: run.ID, left: run.Result.Commit}
			hasBranch[run.ID] = true
		}
	}
	branches := make([]madeBranch, len(refs))
	for i, ref := range refs {
		branches[i] = recorded[ref.Name]
		branches[i].RefInfo = ref
	}
	makers, err := repo.UnamendedRuns(ctx, tipsOf(branches))
	for i, branch := range branches {
		maker := makers[branch.Commit]
		isKnown := branch.run != "" || hasBranch[record.ID(maker.Run)]
		if !isKnown && branchname.IsOf(shortName(branch.Name), maker.Run, maker.Branch) {
			branches[i].left = branch.Commit
		}
	}
	return slices.DeleteFunc(branches, func(b madeBranch) bool { return b.left == "" }), err
}

// record reads that of the run which made the branch, if it is still kept.
func (b madeBranch) record(proj *project.Project) (record.Run, bool) {
	if b.run == "" {
		return record.Run{}, false
	}
	run, err := proj.Store.Load(b.run)
	return run, err == nil && run.Result != nil
}

func shortName(branch git.Ref) string { return strings.TrimPrefix(string(branch), "refs/heads/") }

func tipsOf(branches []madeBranch) []git.Commit {
	tips := make([]git.Commit, len(branches))
	for i, branch := range branches {
		tips[i] = branch.Commit
	}
	return tips
}
