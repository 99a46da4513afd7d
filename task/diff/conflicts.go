package diff

import (
	"context"

	"devtask/task/project"
)

// Conflicts lists the files in which the run's changes would not merge into HEAD.
func (d Diff) Conflicts(ctx context.Context, proj *project.Project) ([]string, error) {
	if d.isEmpty() {
		return nil, nil
	}
	repo, err := proj.RepoAt(ctx, d.run.Call.Repo)
	if err != nil {
		return nil, err
	}
	head, found, err := repo.Resolve(ctx, "HEAD") // it may have moved since the project was opened
	if !found || head == d.since {
		return nil, err
	}
	view := d.repo
	if d.remove == nil { // a saved result is read from the repository itself
		scratch, _, remove, scratchErr := inScratch(repo)
		if scratchErr != nil {
			return nil, scratchErr
		}
		defer remove()
		view = scratch
	}
	merged, err := view.MergeThrough(ctx, d.from, head.Tree(), d.to, true)
	return merged.Paths(), err
}
