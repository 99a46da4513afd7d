// Package diff shows what a run changed, also while it runs, or how the results of two runs differ.
package diff

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
)

// Diff is a pair of trees, which can be read until Close. The zero Diff has no changes.
type Diff struct {
	// Notices explain what a comparison of two results leaves out.
	Notices []string

	repo     git.Repo
	from, to git.Tree
	// run is zero for a comparison. Its commits are since..tip.
	run        record.Run
	since, tip git.Commit
	// checkedOut is set if the base of run is temporary, since it has the saves of a hot run. It is the first base.
	checkedOut git.Commit
	// changedSubmodule is described at preserve.Live.
	changedSubmodule string
	remove           func()
}

// Of is the diff of a saved result.
func Of(r project.Result) Diff {
	return Diff{
		repo: r.Repo.Repo, from: r.Since().Tree(), to: r.Commit.Tree(), run: r.Run, since: r.Since(), tip: r.Commit,
	}
}

// Close deletes the temporary objects of a diff.
func (d Diff) Close() {
	if d.remove != nil {
		d.remove()
	}
}

func (d Diff) isEmpty() bool { return d.to == "" }

// Tree is the id of the tree that a live run has now. It is empty before the run has a worktree.
func (d Diff) Tree() git.Tree { return d.to }

// LacksChanges reports whether a live run has changed a submodule, which Tree has as the base does.
func (d Diff) LacksChanges() bool { return d.changedSubmodule != "" }

// File is one changed path. Its JSON is what the commands print.
type File struct {
	Path string `json:"path"`
	// Change is added, modified or deleted.
	Change record.ChangeKind `json:"change"`
}

// Files lists the changed paths. The list is never nil.
func (d Diff) Files(ctx context.Context) ([]File, error) {
	files := []File{}
	if d.isEmpty() {
		return files, nil
	}
	changes, err := d.repo.Diff(ctx, d.from, d.to)
	for _, change := range changes {
		file := File{Path: change.Path, Change: record.FileModified}
		if change.Old == git.ModeAbsent {
			file.Change = record.FileAdded
		} else if change.New == git.ModeAbsent {
			file.Change = record.FileDeleted
		}
		files = append(files, file)
	}
	return files, err
}

// Write prints the diff, and reports false if the run has changed nothing.
func (d Diff) Write(ctx context.Context, w io.Writer, format git.DiffFormat) (bool, error) {
	if d.isEmpty() {
		return false, nil
	}
	if d.run.Status == record.Running {
		if files, err := d.Files(ctx); len(files) == 0 {
			return false, err
		}
	}
	return true, d.repo.WriteDiff(ctx, w, d.from, d.to, format)
}

// Counts lists the changed files with their added and removed lines, and reads no hunks.
func (d Diff) Counts(ctx context.Context) (files []record.FileChange, err error) {
	if d.isEmpty() {
		return nil, nil
	}
	patches, err := d.repo.FilePatches(ctx, d.from, d.to)
	for _, p := range patches {
		files = append(files, record.FileChange{Path: p.Path, Kind: kindOf(p), Added: p.Added, Removed: p.Removed})
	}
	return files, err
}

// IsLive reports whether the diff is of a run that goes on.
func (d Diff) IsLive() bool { return d.run.Status == record.Running }

// inScratch returns a view of a repository whose index and new objects are in a temporary directory.
func inScratch(repo *project.Repo) (_ git.Repo, index string, remove func(), err error) {
	scratch, remove, err := repo.Scratch()
	if err != nil {
		return git.Repo{}, "", nil, err
	}
	objects, index := filepath.Join(scratch, "objects"), filepath.Join(scratch, "index")
	if err = os.Mkdir(objects, 0o700); err != nil {
		remove()
		return git.Repo{}, "", nil, err
	}
	view := repo.WritingObjectsTo(objects).With("core.looseCompression=1")
	return view.OnIndex(index), index, remove, nil
}
