package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree"
)

// hydrated is a worktree that is ready for its commands, and under a hold.
type hydrated struct {
	repo   *project.Repo
	tree   *worktree.Tree
	setups []setup
	// conditions are zero when nothing of this run will be reused.
	conditions record.Conditions
}

// hydrate gives the worktree what git does not: copies, inputs, dependencies and,
// for a resumed run, the work of the stages that passed.
func (r run) hydrate(ctx context.Context, repo *project.Repo, tree *worktree.Tree) (hydrated, error) {
	if ctx.Err() != nil {
		return hydrated{}, context.Cause(ctx)
	}
	ready, err := r.fill(ctx, hydrated{repo: repo, tree: tree, setups: r.declaredSetups()})
	if err == nil && len(ready.setups) > 0 {
		err = tree.DropAltered(ctx, r.isBuildCache)
	}
	if err == nil {
		err = tree.Hold(ctx)
	}
	if err != nil && ctx.Err() == nil {
		err = record.Classify(err, record.CodeSetupFailed)
	}
	return ready, err
}

func (r run) fill(ctx context.Context, ready hydrated) (hydrated, error) {
	p := r.plan
	projects := r.projectsIn(ready.repo, ready.tree)
	if err := r.claimCaches(ready.tree, projects); err != nil {
		return ready, err
	}
	copied, err := r.copied(ctx, ready.repo)
	if err != nil {
		return ready, err
	}
	shared, err := r.sharedPaths(ctx, ready.repo)
	if err != nil {
		return ready, err
	}
	resumes := p.Kind == record.KindResume
	mayInstall := len(projects) > 0
	if resumes || mayInstall || len(ready.setups) > 0 || len(p.Stages()) > 1 {
		ready.conditions, err = r.conditions(ctx, ready.repo)
		if err != nil {
			return ready, err
		}
	}
	if !resumes && !mayInstall && len(copied)+len(shared)+len(p.Guards.Inputs) == 0 {
		return ready, nil
	}
	err = r.feed.step(record.StepSetup, func() error {
		if err := r.restoreCheckpoint(ctx, ready); err != nil {
			return err
		}
		installs, err := r.provideDependencies(ctx, ready, projects)
		if err != nil {
			return err
		}
		ready.setups = append(installs, ready.setups...) // a declared command may need them
		copied = slices.DeleteFunc(copied, scan.SetOf(shared).Covers)
		err = errors.Join(ready.tree.Copy(ctx, ready.repo.Root, copied), ready.tree.Share(ready.repo.Root, shared))
		if err != nil {
			return err
		}
		return ready.tree.AddInputs(ctx, p.Place.Project, p.Place.Folder, inputsOf(p.Guards))
	})
	return ready, err
}

// sharedPaths lists what workspace.share matches, for a clean worktree on this machine.
func (r run) sharedPaths(ctx context.Context, repo *project.Repo) ([]string, error) {
	if repo.Root == "" || r.plan.Base.Mirror || r.plan.Place.IsRemote {
		return nil, nil
	}
	isOutside := func(glob string) bool { return !filepath.IsLocal(glob) }
	globs := slices.DeleteFunc(r.rooted(r.plan.Provided.Workspace.Share), isOutside)
	return worktree.Matching(ctx, repo.Root, globs)
}

// includeName is a file, in the syntax of .gitignore, that other worktree tools read too.
const includeName = ".worktreeinclude"

// copied lists what workspace.copy and .worktreeinclude match in the user's checkout.
func (r run) copied(ctx context.Context, repo *project.Repo) ([]string, error) {
	if repo.Root == "" || r.plan.Base.Mirror || r.plan.Place.IsRemote { // a mirror has it all
		return r.plan.Provided.Sent, nil
	}
	globs := r.rooted(r.plan.Provided.Workspace.Copy)
	if list := filepath.Join(repo.Root, includeName); disk.Exists(list) {
		included, err := repo.UntrackedMatching(ctx, list)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", includeName, err)
		}
		for _, path := range included {
			globs = append(globs, config.Rooted(path, []string{"."})...)
		}
	}
	return worktree.Matching(ctx, repo.Root, globs)
}
