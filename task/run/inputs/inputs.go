// Package inputs describes what a run takes from the user's machine besides its commit: the environment,
// copied files, programs and git's checkout rules. It also digests them, to tell when they have changed.
package inputs

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree"
)

// Inputs does not change during a run.
type Inputs struct {
	Plan    plan.Plan
	Project *project.Project
	// Env is what every command of the run inherits.
	Env proc.Env
}

// Of returns the inputs of a plan.
func Of(p plan.Plan, proj *project.Project) Inputs {
	inherited := proj.Env
	if p.Place.Isolated {
		inherited = git.Scrub(inherited)
	}
	// These say how to call devtask this once, and would be wrong for a nested call.
	inherited = inherited.Without("DEVTASK_EACH", "DEVTASK_WATCH", "DEVTASK_CONFIG", "DEVTASK_DIRECTORY", "OLDPWD")
	return Inputs{Plan: p, Project: proj, Env: p.Provided.Dotenv.With(inherited...)}
}

// Rooted makes globs of the config relative to the root of a tree.
func (in Inputs) Rooted(globs []string) []string { return config.Rooted(in.Plan.Place.Folder, globs) }

// StageDirs lists, from the root of the tree, the project's directory and those in which stages start.
func (in Inputs) StageDirs() []string {
	dirs := []string{in.Plan.Place.Folder}
	for _, s := range in.Plan.Stages() {
		if dir := path.Join(in.Plan.Place.Folder, s.Dir); filepath.IsLocal(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// UserCheckout is the checkout of the repository that the run is in. A bare one has none.
func (in Inputs) UserCheckout() string {
	if in.Plan.Place.Repo != "" {
		return disk.Resolve(in.Plan.Place.Repo)
	}
	return in.Project.Repo.Root
}

// UserBranch is empty when the user is on none.
func (in Inputs) UserBranch(ctx context.Context) string {
	switch {
	case in.Project.Caller != nil || in.Plan.Place.IsRemote:
		return in.Project.Env.Get("DEVTASK_BRANCH")
	case in.Project.Repo == nil:
		return ""
	default:
		return in.Project.Repo.BranchName(ctx)
	}
}

// includeName is a file, in the syntax of .gitignore, that other worktree tools read too.
const includeName = ".worktreeinclude"

// CopiedPaths lists what workspace.copy and .worktreeinclude match in the user's checkout.
func (in Inputs) CopiedPaths(ctx context.Context, repo *project.Repo) ([]string, error) {
	if repo.Root == "" || in.Plan.Base.Mirror || in.Plan.Place.IsRemote { // a mirror has it all
		return in.Plan.Provided.Sent, nil
	}
	if in.Plan.Provided.Withheld != nil {
		return nil, nil
	}
	return matchingOrIncluded(ctx, repo, in.Rooted(in.Plan.Provided.Workspace.Copy))
}

// Withheld names what the code of a pull request does not get from the user's files, and another run would.
func (in Inputs) Withheld(ctx context.Context, repo *project.Repo) (names []string, _ error) {
	withheld := in.Plan.Provided.Withheld
	if withheld == nil || repo.Root == "" || in.Plan.Place.IsRemote {
		return nil, nil
	}
	if withheld.HasDotenv {
		names = append(names, "your dotenv variables")
	}
	if in.Plan.Runner == nil && in.lookAbove(repo).Settings() != "" {
		names = append(names, "the files above your checkout")
	}
	var inside []string
	for _, glob := range in.Rooted(withheld.Globs) {
		if filepath.IsLocal(glob) {
			inside = append(inside, glob)
		} else {
			names = append(names, glob)
		}
	}
	paths, err := matchingOrIncluded(ctx, repo, inside)
	isInput := func(rel string) bool {
		return slices.ContainsFunc(in.Plan.Guards.Inputs, func(input config.Input) bool {
			return path.Join(in.Plan.Place.Folder, input.Path) == rel
		})
	}
	return append(names, slices.DeleteFunc(paths, isInput)...), err
}

func matchingOrIncluded(ctx context.Context, repo *project.Repo, globs []string) ([]string, error) {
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

// CheckoutRules returns the part of a tree's spec that decides the contents of its files.
func (in Inputs) CheckoutRules(repo *project.Repo, gitConfig git.Config) worktree.Spec {
	return worktree.Spec{
		Repo: repo.Repo, Config: gitConfig,
		GlobalAttributes: repo.GlobalAttributes(gitConfig), GlobalIgnores: repo.GlobalIgnores(gitConfig),
	}
}

// Above describes the directories above the checkout of a repository.
func (in Inputs) Above(repo *project.Repo) worktree.Above {
	if in.Plan.Place.IsRemote {
		return worktree.Above{}
	}
	above := in.lookAbove(repo)
	if in.Plan.Kind == record.KindVerify || in.Plan.Provided.Withheld != nil {
		return above.WithoutFiles()
	}
	return above
}

func (in Inputs) lookAbove(repo *project.Repo) worktree.Above {
	return worktree.LookAbove(repo.Root, in.Plan.Tree.Root, in.Project.Env.Get("HOME"))
}
