package task

import (
	"context"
	"io"

	"devtask/internal/git"
	"devtask/task/diff"
	"devtask/task/project"
	"devtask/task/record"
)

// Files lists what a run changed. Like the other methods here, it reads a live run's files as they are now.
func (e *Engine) Files(ctx context.Context, id record.ID) ([]diff.File, error) {
	d, err := e.diffOf(ctx, id)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return d.Files(ctx)
}

// Diff writes what a run changed, and reports whether that was anything.
func (e *Engine) Diff(ctx context.Context, id record.ID, w io.Writer, format git.DiffFormat) (bool, error) {
	d, err := e.diffOf(ctx, id)
	if err != nil {
		return false, err
	}
	defer d.Close()
	return d.Write(ctx, w, format)
}

// Changes describes a run's commits, files and hunks, and marks those that are applied.
func (e *Engine) Changes(ctx context.Context, id record.ID) (record.ChangeSet, error) {
	d, err := e.diffOf(ctx, id)
	if err != nil {
		return record.ChangeSet{}, err
	}
	defer d.Close()
	return d.Changes(ctx, e.Project)
}

// Compare describes how the result of b differs from that of a, apart from how their bases differ.
func (e *Engine) Compare(ctx context.Context, a, b record.ID) (record.ChangeSet, error) {
	d, err := e.diffBetween(ctx, a, b)
	if err != nil {
		return record.ChangeSet{}, err
	}
	defer d.Close()
	return d.Changes(ctx, e.Project)
}

// DiffBetween writes in full what Compare describes. It returns the files, and notices for the user.
func (e *Engine) DiffBetween(
	ctx context.Context, a, b record.ID, w io.Writer, format git.DiffFormat,
) (files []diff.File, notices []string, err error) {
	d, err := e.diffBetween(ctx, a, b)
	if err != nil {
		return nil, nil, err
	}
	defer d.Close()
	if files, err = d.Files(ctx); err == nil {
		_, err = d.Write(ctx, w, format)
	}
	return files, d.Notices, err
}

func (e *Engine) diffOf(ctx context.Context, id record.ID) (diff.Diff, error) {
	if d, isLive, err := diff.Live(ctx, e.Project, id); isLive || err != nil {
		return d, err
	}
	r, err := e.result(ctx, id)
	switch {
	case project.IsNoChanges(err):
		return diff.Diff{}, nil
	case err != nil:
		return diff.Diff{}, err
	}
	return diff.Of(r), nil
}

func (e *Engine) diffBetween(ctx context.Context, a, b record.ID) (diff.Diff, error) {
	var results [2]project.Result
	for i, id := range []record.ID{a, b} {
		r, err := e.result(ctx, id)
		if project.IsNoChanges(err) && r.Isolated && r.Base != nil {
			r, err = e.EmptyResult(ctx, r.Run)
		}
		if err != nil {
			return diff.Diff{}, err
		}
		results[i] = r
	}
	return diff.Between(ctx, results[0], results[1])
}
