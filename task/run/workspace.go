package run

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/scan"
	"devtask/task/memo"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run/finish"
	"devtask/task/run/guard"
	"devtask/task/run/inputs"
	"devtask/task/run/runstate"
	"devtask/worktree"
)

// workspace is a checked-out worktree, with what the run adds to it.
type workspace struct {
	inputs.Inputs
	feed *runstate.Feed
	repo *project.Repo
	tree *worktree.Tree

	// populate sets the rest.
	setups []setup
	// conditions are zero when nothing of this run will be reused.
	conditions record.Conditions
}

// populate gives the worktree what git does not: copies, inputs, dependencies and,
// for a resumed run, the work of the stages that passed.
func (w *workspace) populate(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	w.setups = w.declaredSetups()
	err := w.fill(ctx)
	if err == nil && len(w.setups) > 0 {
		err = w.tree.DropAltered(ctx, w.isBuildCache)
	}
	if err == nil {
		err = w.tree.Hold(ctx)
	}
	if err != nil && ctx.Err() == nil {
		err = record.Classify(err, record.CodeSetupFailed)
	}
	return err
}

func (w *workspace) fill(ctx context.Context) error {
	p := w.Plan
	provider := dependencyProvider{w}
	projects := provider.findProjects()
	if err := provider.claimCaches(projects); err != nil {
		return err
	}
	copied, err := w.CopiedPaths(ctx, w.repo)
	if err != nil {
		return err
	}
	shared, err := w.sharedPaths(ctx)
	if err != nil {
		return err
	}
	resumes := p.Kind == record.KindResume
	mayInstall := len(projects) > 0
	if resumes || mayInstall || len(w.setups) > 0 || len(p.Stages()) > 1 {
		w.conditions, err = w.Conditions(ctx, w.repo)
		if err != nil {
			return err
		}
	}
	if !resumes && !mayInstall && len(copied)+len(shared)+len(p.Guards.Inputs) == 0 {
		return nil
	}
	return w.feed.Step(record.StepSetup, func() error {
		if err := (checkpoints{workspace: w}).restore(ctx); err != nil {
			return err
		}
		installs, err := provider.provide(ctx, projects)
		if err != nil {
			return err
		}
		w.setups = append(installs, w.setups...) // a declared command may need them
		copied = slices.DeleteFunc(copied, scan.SetOf(shared).Covers)
		err = errors.Join(w.tree.Copy(ctx, w.repo.Root, copied), w.tree.Share(w.repo.Root, shared))
		if err != nil {
			return err
		}
		return w.tree.AddInputs(ctx, p.Place.Project, p.Place.Folder, guard.PinnedInputs(p.Guards))
	})
}

// isForeign reports whether the tree has the code of a pull request.
func (w *workspace) isForeign() bool { return w.feed.State().Base.PullRequest }

// sharedPaths lists what workspace.share matches, for a clean worktree on this machine.
func (w *workspace) sharedPaths(ctx context.Context) ([]string, error) {
	if w.repo.Root == "" || w.Plan.Base.Mirror || w.Plan.Place.IsRemote {
		return nil, nil
	}
	isOutside := func(glob string) bool { return !filepath.IsLocal(glob) }
	globs := slices.DeleteFunc(w.Rooted(w.Plan.Provided.Workspace.Share), isOutside)
	return worktree.Matching(ctx, w.repo.Root, globs)
}

// isBuildCache reports whether a cache is from workspace.cache, and not from a setup command.
func (w *workspace) isBuildCache(path string) bool {
	return config.Matches(w.Rooted(w.Plan.Provided.Workspace.Cache), path)
}

func (w *workspace) declaredSetups() []setup {
	var setups []setup
	for _, declared := range w.Plan.Setups() {
		setups = append(setups, setup{stage: declared.Stage, key: w.Rooted(declared.Key)})
	}
	return setups
}

// runStages runs the setup commands and then the stages, with a checkpoint between stages.
func (w *workspace) runStages(ctx context.Context, h *host) error {
	if err := h.open(ctx); err != nil {
		return err
	}
	h.Failed = func(failed record.Stage) { w.explainFailure(ctx, failed) }
	if err := (setupRunner{w, h}).runAll(ctx); err != nil {
		return err
	}
	if err := w.adaptForStages(h); err != nil {
		return err
	}
	if err := (checkpoints{workspace: w}).checkRestored(ctx); err != nil {
		return err
	}
	c, err := startCheckpoints(w)
	if err != nil {
		return err
	}
	return h.runPhases(ctx, func(passed []string) *record.Problem { return c.betweenStages(ctx, passed) })
}

// finishHit writes the files of a remembered pass, if it has any, in place of running the stages.
func (w *workspace) finishHit(ctx context.Context, hit *memo.Hit, left finish.Worktree) runstate.Outcome {
	if !hit.HasFiles() {
		return finish.Unused(w.feed, hit.Replay(), left)
	}
	err := runstate.Catch(func() error {
		if err := w.populate(ctx); err != nil {
			return err
		}
		return hit.Restore(ctx, w.tree)
	})
	if err != nil {
		return finish.InWorktree(ctx, w.feed, w.feed.Verdict(ctx, err), left)
	}
	return finish.InWorktree(ctx, w.feed, hit.Replay(), left)
}
