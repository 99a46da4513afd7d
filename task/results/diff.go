package results

import (
	"context"
	"io"

	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
)

// Diff writes what a run changed, or has so far, and reports whether that was anything.
func Diff(ctx context.Context, proj *project.Project, id record.ID, w io.Writer, format git.DiffFormat) (bool, error) {
	d, err := differenceOf(ctx, proj, id)
	defer d.close()
	if err != nil || d.isEmpty() {
		return false, err
	}
	if d.run.Status == record.Running {
		if files, listErr := d.files(ctx); len(files) == 0 {
			return false, listErr
		}
	}
	return true, d.repo.WriteDiff(ctx, w, d.from, d.to, format)
}

// DiffBetween writes the way from one result to another, and returns its files and notices.
func DiffBetween(
	ctx context.Context, proj *project.Project, a, b record.ID, w io.Writer, format git.DiffFormat,
) ([]ChangedFile, []string, error) {
	d, err := differenceBetween(ctx, proj, a, b)
	if err != nil {
		return nil, nil, err
	}
	defer d.close()
	files, err := d.files(ctx)
	if err == nil {
		err = d.repo.WriteDiff(ctx, w, d.from, d.to, format)
	}
	return files, d.notices, err
}

// ChangedFile is described at task.ChangedFile.
type ChangedFile struct {
	Path   string
	Change string
}

// Files lists what a run changed.
func Files(ctx context.Context, proj *project.Project, id record.ID) ([]ChangedFile, error) {
	d, err := differenceOf(ctx, proj, id)
	defer d.close()
	if err != nil || d.isEmpty() {
		return []ChangedFile{}, err
	}
	return d.files(ctx)
}

func (d difference) files(ctx context.Context) ([]ChangedFile, error) {
	files := []ChangedFile{}
	changes, err := d.repo.Diff(ctx, d.from, d.to)
	for _, change := range changes {
		files = append(files, ChangedFile{Path: change.Path, Change: wordFor(change)})
	}
	return files, err
}

func wordFor(change git.Change) string {
	switch {
	case change.Old == git.ModeAbsent:
		return "added"
	case change.New == git.ModeAbsent:
		return "deleted"
	default:
		return "modified"
	}
}
