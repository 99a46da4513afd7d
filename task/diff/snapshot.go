package diff

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// Snapshot returns a live run with a commit of its files as they are now, on top of its commits so far. It only
// reads the run's worktree. The commit is in the repository, and the caller pins it. It is empty for a run that
// is over, or in place.
func Snapshot(ctx context.Context, proj *project.Project, id record.ID) (record.Run, git.Commit, error) {
	for began := time.Now(); ctx.Err() == nil; time.Sleep(livePollTime) {
		d, isLive, err := liveDiff(ctx, proj, id, true)
		switch {
		case err != nil || !isLive:
			return d.run, "", err
		case d.LacksChanges():
			d.Close()
			return d.run, "", record.CodeRefused.Errorf("run %s has changed the submodule %s, which a snapshot of a "+
				"live run cannot hold. Wait until it ends, or run a command in its worktree: devtask inspect %[1]s",
				id, text.Safe(d.changedSubmodule))
		case !d.isEmpty():
			defer d.Close()
			commit, commitErr := d.commit(ctx, proj)
			return d.run, commit, commitErr
		case d.run.Base != nil:
			d.Close()
			return d.run, d.run.Base.Commit, nil
		case time.Since(began) > liveTimeout:
			return d.run, "", record.CodeRefused.Errorf(
				"run %s has no files yet; to see what it waits for: devtask logs %[1]s --follow", id)
		}
	}
	return record.Run{}, "", context.Cause(ctx)
}

// commit commits a live diff's tree, unless the task has, and copies the new objects to the repository.
func (d Diff) commit(ctx context.Context, proj *project.Project) (git.Commit, error) {
	base := d.run.Base.Commit
	commit := cmp.Or(d.tip, base)
	committed, err := d.repo.TreeOf(ctx, commit)
	if err == nil && committed != d.to {
		author := d.repo
		if !author.HasIdentity(ctx) {
			author = author.AsDevtask()
		}
		commit, err = author.CommitTree(ctx, git.NewCommit{
			Tree: d.to, Parents: []git.Commit{commit},
			Message: "wip(devtask): " + text.Safe(d.run.NameOrTask()) + ", while it ran" +
				git.Trailer(git.RunRef(string(d.run.ID), "live")),
		})
	}
	stored := cmp.Or(d.checkedOut, base)
	if err != nil || commit == stored {
		return commit, err
	}
	repo, err := proj.RepoAt(ctx, d.run.Call.Repo)
	if err != nil {
		return "", err
	}
	scratch, remove, err := repo.Scratch()
	if err != nil {
		return "", err
	}
	defer remove()
	pack := filepath.Join(scratch, "pack")
	spec := git.PackSpec{Wanted: []string{string(commit)}, Had: []string{string(stored)}}
	if err = d.repo.PackFile(ctx, pack, spec); err != nil {
		return "", err
	}
	file, err := os.Open(pack)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return commit, repo.Unpack(ctx, file, true) // the task may have written some of the objects
}
