package task

import (
	"context"
	"io"

	"devtask/internal/git"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/results"
	"devtask/task/stage"
)

// ApplyLabel heads every question that comes before Apply.
const ApplyLabel = results.ApplyLabel

// Diff writes what a run changed, or has so far, and reports whether that was anything.
func (e *Engine) Diff(ctx context.Context, id record.ID, w io.Writer, format git.DiffFormat) (bool, error) {
	return results.Diff(ctx, e.Project, id, w, format)
}

// Files lists what a run changed.
func (e *Engine) Files(ctx context.Context, id record.ID) ([]ChangedFile, error) {
	files, err := results.Files(ctx, e.Project, id)
	return convert(files, func(f results.ChangedFile) ChangedFile { return ChangedFile(f) }), err
}

// CheckApply says why a run cannot be applied with this reason, if it cannot.
func (e *Engine) CheckApply(ctx context.Context, id record.ID, breakGlass string) (record.Run, error) {
	return results.CheckApply(ctx, e.Project, results.Wanted{Run: id, BreakGlass: breakGlass})
}

// Apply merges a run's result into the user's files, and leaves their index and
// branch alone. It writes all of the result or none. The caller has asked the
// user; a result that did not pass also needs a reason to break the glass.
func (e *Engine) Apply(ctx context.Context, id record.ID, breakGlass string) (Applied, error) {
	done, err := results.Apply(ctx, e.Project, results.Wanted{Run: id, BreakGlass: breakGlass})
	return Applied(done), err
}

// CheckApplyOutputs is CheckApply for ApplyOutputs.
func (e *Engine) CheckApplyOutputs(ctx context.Context, id record.ID, breakGlass string) (record.Run, error) {
	return results.CheckApply(ctx, e.Project, results.Wanted{Run: id, BreakGlass: breakGlass, Outputs: true})
}

// ApplyOutputs is Apply that also writes and deletes the ignored files that the run did.
// The run need not have a result.
func (e *Engine) ApplyOutputs(ctx context.Context, id record.ID, breakGlass string) (Applied, error) {
	done, err := results.Apply(ctx, e.Project, results.Wanted{Run: id, BreakGlass: breakGlass, Outputs: true})
	return Applied(done), err
}

// Undo takes back the latest apply of a run in this checkout; with no id, of any run,
// unless an undo came after it. Later edits are merged, and if one cannot be, nothing
// is changed.
func (e *Engine) Undo(ctx context.Context, id record.ID) (Undone, error) {
	done, err := results.Undo(ctx, e.Project, id)
	return Undone(done), err
}

// RecoverApplies finishes or takes back each apply or undo whose process has died,
// and says which. With none it costs one look at the disk. Sweep, Apply and Undo do
// this themselves.
func (e *Engine) RecoverApplies(ctx context.Context) []string {
	return results.RecoverApplies(ctx, e.Project)
}

// Discard deletes a run's branch or patch. The commit stays pinned until the
// run's record is dropped.
func (e *Engine) Discard(ctx context.Context, id record.ID) (Discarded, error) {
	done, err := results.Discard(ctx, e.Project, id)
	return Discarded(done), err
}

// Promote pushes a run's result and opens a pull request, if the result passes
// its checks. Check runs the verification, and is not called when this very tree
// has passed this very plan. The verdict is read from the history, not from check.
func (e *Engine) Promote(ctx context.Context, id record.ID, check func(plan.Planned)) (Promoted, error) {
	return e.PromoteOnTerminal(ctx, id, false, unwatched{}.Borrow, check)
}

// PromoteOnTerminal is Promote for a user who can answer git's prompts. It borrows
// the terminal while it talks to a remote, and never during check.
func (e *Engine) PromoteOnTerminal(
	ctx context.Context, id record.ID, includeUnpushed bool, borrow func() (stage.Terminal,
		func()), check func(plan.Planned),
) (Promoted, error) {
	done, err := results.Promote(ctx, e.Project, id, includeUnpushed, borrow, check)
	return Promoted(done), err
}
