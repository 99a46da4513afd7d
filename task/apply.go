package task

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/record"
)

// ApplyLabel heads every question that comes before Apply.
const ApplyLabel = "This edits your checkout"

// Applied is a result that was written into the user's files.
type Applied struct {
	Version  int       `json:"version"`
	Run      record.ID `json:"run"`
	Checkout string    `json:"checkout"`
	// Files is empty if the checkout already had the result.
	Files []string `json:"files"`
	// Snapshot holds the user's files as they were.
	Snapshot git.Commit `json:"snapshot,omitempty"`
	Undo     string     `json:"undo,omitempty"`
	Warnings []string   `json:"warnings,omitempty"`
}

// CheckApply says why a run cannot be applied with this reason, if it cannot.
func (e *Engine) CheckApply(ctx context.Context, id record.ID, breakGlass string) (record.Run, error) {
	r, err := e.applicable(ctx, id, breakGlass)
	return r.Run, err
}

func (e *Engine) applicable(ctx context.Context, id record.ID, breakGlass string) (result, error) {
	r, err := e.result(ctx, id)
	switch {
	case err != nil:
	case r.site.repo.Root == "":
		err = record.CodeUsage.Errorf("a bare repository has no files to apply to; call devtask from one of its worktrees")
	case !r.Passed() && strings.TrimSpace(breakGlass) == "":
		err = record.CodeRefused.Errorf(
			"run %s holds work that did not pass, so nothing was applied. Applying it takes --break-glass REASON, which is logged. To read it first: devtask diff %s", id, id)
	}
	return r, err
}

// Apply merges a run's result into the user's files, and leaves their index and
// branch alone. It writes all of the result or none. The caller has asked the
// user; a result that did not pass also needs a reason to break the glass.
func (e *Engine) Apply(ctx context.Context, id record.ID, breakGlass string) (Applied, error) {
	r, err := e.applicable(ctx, id, breakGlass)
	if err != nil {
		return Applied{}, err
	}
	source, _, err := r.site.source(config.SyncNone)
	if err != nil {
		return Applied{}, err
	}
	unlock, err := disk.Lock(ctx, source.Home.Path("apply.lock"))
	if err != nil {
		return Applied{}, err
	}
	defer unlock()
	stamp := strconv.FormatInt(time.Now().UnixMilli(), 36)
	before, err := source.Snapshot(ctx, false, git.RunRef(string(id), "before-apply-"+stamp))
	if err != nil {
		return Applied{}, err
	}
	scratch, remove, err := source.Home.Scratch()
	if err != nil {
		return Applied{}, err
	}
	defer remove()
	view, err := source.OnCopyOfIndex(scratch)
	if err != nil {
		return Applied{}, err
	}
	merge, err := preserve.PrepareMerge(ctx, view.Guarded(source.Config, r.Call.Jailed), before.Commit, r.Since(), r.commit)
	if err != nil {
		return Applied{}, err
	}
	if len(merge.Conflicts) > 0 {
		next := fmt.Sprintf("To read it: devtask diff %s", id)
		if r.Repeatable() {
			next = fmt.Sprintf("To run the task on your files: devtask retry %s --from work", id)
		}
		return Applied{}, record.CodeConflict.Errorf("nothing was applied, because the result conflicts with your files in: %s. %s", text.List(merge.Conflicts), next)
	}
	done := Applied{Version: record.Version, Run: id, Checkout: view.Root, Files: git.ChangedPaths(merge.Changes), Snapshot: before.Commit}
	if len(merge.Changes) > 0 {
		if err = e.write(ctx, r, merge, breakGlass, filepath.Join(r.Dir, "undo-"+stamp+".patch"), &done); err != nil {
			return Applied{}, err
		}
	}
	if len(r.Result.Extras) > 0 || slices.ContainsFunc(merge.Changes, func(c git.Change) bool { return c.New == git.ModeGitlink }) {
		done.Warnings = append(done.Warnings, fmt.Sprintf("Submodules and nested repositories were left as they are. For where their changes are: devtask show %s", id))
	}
	if err = e.mark(r.Run, func(result *record.Result) { result.Applied = true }); err != nil {
		done.Warnings = append(done.Warnings, fmt.Sprintf("The run's record could not be updated: %v.", err))
	}
	return done, nil
}

// write logs, keeps the way back, and only then touches the files.
func (e *Engine) write(ctx context.Context, r result, merge preserve.Merge, reason, undo string, done *Applied) error {
	if strings.TrimSpace(reason) != "" {
		line, _ := json.Marshal(struct {
			Version  int           `json:"version"`
			Time     time.Time     `json:"time"`
			Action   string        `json:"action"`
			Run      record.ID     `json:"run"`
			Task     string        `json:"task"`
			Status   record.Status `json:"status"`
			Commit   git.Commit    `json:"commit"`
			Checkout string        `json:"checkout"`
			User     string        `json:"user,omitempty"`
			Reason   string        `json:"reason"`
		}{record.Version, time.Now().UTC(), "break-glass", r.ID, r.Task, r.Status, r.commit, done.Checkout, e.options.Env.Get("USER"), reason})
		if err := disk.AppendDurably(e.home.Path("audit.jsonl"), append(line, '\n')); err != nil {
			return fmt.Errorf("nothing was applied, because the reason could not be logged: %w", err)
		}
	}
	if err := merge.WriteUndo(ctx, undo); err != nil {
		return fmt.Errorf("nothing was applied, because the way back could not be stored: %w", err)
	}
	done.Undo = text.Quote("git", "-C", done.Checkout, "apply", "--whitespace=nowarn", undo)
	if err := merge.Write(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("nothing was applied: %w. Your files as they were are also the commit %s", err, done.Snapshot)
	}
	return nil
}
