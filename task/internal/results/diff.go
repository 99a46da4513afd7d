package results

import (
	"context"
	"io"

	"devtask/internal/git"
	"devtask/task/internal/site"
	"devtask/task/record"
)

// Diff writes what a run changed, and reports whether that was anything.
func Diff(ctx context.Context, s *site.Site, id record.ID, w io.Writer, format git.DiffFormat) (bool, error) {
	r, err := resultOf(ctx, s, id)
	switch {
	case changedNothing(err):
		return false, nil
	case err != nil:
		return false, err
	}
	return true, r.repo.WriteDiff(ctx, w, r.Since().Tree(), r.commit.Tree(), format)
}

// ChangedFile is described at task.ChangedFile.
type ChangedFile struct {
	Path   string
	Change string
}

// Files lists what a run changed.
func Files(ctx context.Context, s *site.Site, id record.ID) ([]ChangedFile, error) {
	files := []ChangedFile{}
	r, err := resultOf(ctx, s, id)
	switch {
	case changedNothing(err):
		return files, nil
	case err != nil:
		return files, err
	}
	changes, err := r.repo.Diff(ctx, r.Since().Tree(), r.commit.Tree())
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
