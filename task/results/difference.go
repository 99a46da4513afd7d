package results

import (
	"context"
	"os"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
)

// difference is two trees to show, which last until close. With no trees nothing differs.
type difference struct {
	repo     git.Repo
	from, to git.Tree
	// run is the run that it is of, and since..tip has that run's commits.
	run        record.Run
	since, tip git.Commit
	notices    []string
	remove     func()
}

func (d difference) close() {
	if d.remove != nil {
		d.remove()
	}
}

func (d difference) isEmpty() bool { return d.to == "" }

// scratchIn makes a scratch folder in a home that need not exist yet.
func scratchIn(home string) (dir string, remove func(), err error) {
	area, err := disk.MakeArea(home)
	if err != nil {
		return "", nil, err
	}
	return area.Scratch()
}

// inScratch is a repository whose index and new objects go with a folder.
func inScratch(repo *project.Repo) (_ git.Repo, index string, remove func(), err error) {
	scratch, remove, err := scratchIn(repo.Home())
	if err != nil {
		return git.Repo{}, "", nil, err
	}
	objects, index := filepath.Join(scratch, "objects"), filepath.Join(scratch, "index")
	if err = os.Mkdir(objects, 0o700); err != nil {
		remove()
		return git.Repo{}, "", nil, err
	}
	view := repo.WritingObjectsTo(objects).With("lfs.storage="+filepath.Join(scratch, "lfs"), "core.looseCompression=1")
	return view.OnIndex(index), index, remove, nil
}

// differenceOf is what a run has changed, or has changed so far.
func differenceOf(ctx context.Context, proj *project.Project, id record.ID) (difference, error) {
	if d, isLive, err := liveDifference(ctx, proj, id); isLive || err != nil {
		return d, err
	}
	r, err := resultOf(ctx, proj, id)
	switch {
	case changedNothing(err):
		return difference{run: r.Run}, nil
	case err != nil:
		return difference{}, err
	}
	return difference{
		repo: r.repo.Repo, from: r.Since().Tree(), to: r.commit.Tree(), run: r.Run, since: r.Since(), tip: r.commit,
	}, nil
}
