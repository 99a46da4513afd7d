package task

import (
	"context"
	"io"

	"devtask/internal/git"
	"devtask/task/record"
	"devtask/task/results"
)

// ChangeSet is what a run changed, or how two results differ.
type ChangeSet = record.ChangeSet

// Selection says what to apply of a result: all that Only, Files and Hunks name. If those
// three are nil it is the whole, and if they name nothing it is an error.
type Selection struct {
	// Only are globs that start in the engine's folder, or with a slash at the top.
	Only []string
	// Files are exact paths from the top. Either path of a renamed file stands for both.
	Files []string
	// Hunks are indexes into the Hunks of a ChangeSet's files, by path.
	Hunks map[string][]int
	// Conflicts writes markers where the apply would be refused. Outputs brings all of those too.
	Conflicts, Outputs bool
	// BreakGlass is the reason for applying work that did not pass.
	BreakGlass string
}

func (s Selection) of(id record.ID) results.Wanted {
	return results.Wanted{
		Run: id, Only: s.Only, Files: s.Files, Hunks: s.Hunks,
		Conflicts: s.Conflicts, Outputs: s.Outputs, BreakGlass: s.BreakGlass,
	}
}

// CheckApplySelected is CheckApply for ApplySelected. It lists the files that are selected.
func (e *Engine) CheckApplySelected(ctx context.Context, id record.ID, s Selection) (record.Run, []string, error) {
	return results.CheckSelection(ctx, e.Project, s.of(id))
}

// ApplySelected is Apply for a part of a result. Markers are no error: see Applied.Conflicts.
func (e *Engine) ApplySelected(ctx context.Context, id record.ID, s Selection) (Applied, error) {
	done, err := results.Apply(ctx, e.Project, s.of(id))
	return Applied(done), err
}

// Changes describes what a run changed. Of a live run it reads the files as they are now.
func (e *Engine) Changes(ctx context.Context, id record.ID) (ChangeSet, error) {
	return results.Changes(ctx, e.Project, id)
}

// LineCounts counts the lines of Changes, without reading its hunks.
func (e *Engine) LineCounts(ctx context.Context, id record.ID) (added, removed int, err error) {
	return results.LineCounts(ctx, e.Project, id)
}

// Compare describes the way from the result of a to that of b, less what their bases differ in.
func (e *Engine) Compare(ctx context.Context, a, b record.ID) (ChangeSet, error) {
	return results.Compare(ctx, e.Project, a, b)
}

// DiffBetween writes what Compare describes, uncut. It returns the files, and what to tell the user.
func (e *Engine) DiffBetween(
	ctx context.Context, a, b record.ID, w io.Writer, format git.DiffFormat,
) (files []ChangedFile, notices []string, err error) {
	found, notices, err := results.DiffBetween(ctx, e.Project, a, b, w, format)
	return convert(found, func(f results.ChangedFile) ChangedFile { return ChangedFile(f) }), notices, err
}
