// Package sweep cleans up after runs. It saves those whose owner has died, collects work that is left on
// runners, deletes merged branches, and keeps the history and the pool within their limits.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/sync"
	"devtask/sync/watch"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/worktree"
)

// Report says what a sweep did. Its JSON is what the command prints.
type Report struct {
	Version int `json:"version"`
	// Runs are the orphans and the unsaved runs that it recovered, or tried to.
	Runs []record.Run `json:"runs"`
	// Deleted are the merged branches.
	Deleted []DeletedBranch `json:"deletedBranches,omitempty"`
	// Dropped counts the cached worktrees that it removed.
	Dropped int      `json:"droppedTrees,omitempty"`
	Notices []string `json:"notices,omitempty"`
	// Warnings are the steps that it could not finish.
	Warnings []string `json:"warnings,omitempty"`
}

// DeletedBranch is a merged branch, with the commit that it was at.
type DeletedBranch struct {
	Name   string     `json:"name"`
	Commit git.Commit `json:"commit"`
}

func (s *Report) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// Notes describes the sweep in sentences.
func (s Report) Notes() []string {
	var notes []string
	for _, run := range s.Runs {
		notes = append(notes, describeRecovery(run))
	}
	for _, branch := range s.Deleted {
		notes = append(notes, fmt.Sprintf("Deleted the merged branch %s (was %s).", branch.Name, branch.Commit.Short()))
	}
	if s.Dropped > 0 {
		notes = append(notes, "Removed "+text.Count(s.Dropped, "cached worktree")+
			". The next mirror has your checkout's files alone.")
	}
	return slices.Concat(notes, s.Notices, s.Warnings)
}

func describeRecovery(run record.Run) string {
	result := run.Result
	switch {
	case run.Worktree != "":
		return fmt.Sprintf("Run %s of %s is still not saved (%s). Its worktree stays: %s",
			run.ID, run.Task, run.Error.Message, run.Worktree)
	case result == nil && run.Runner != "" && !remote.WasReceived(run):
		return fmt.Sprintf("Run %s of %s was cut off from runner %s. To fetch what it has done: devtask sweep",
			run.ID, run.Task, run.Runner)
	case result == nil:
		return fmt.Sprintf("Recovered run %s of %s, which had changed nothing.", run.ID, run.Task)
	}
	where := cmp.Or(result.Branch, result.Patch, string(result.Ref), text.List(result.Extras), result.Commit.Short(),
		"devtask show "+string(run.ID))
	return fmt.Sprintf("Recovered run %s of %s: saved %s in %s.",
		run.ID, run.Task, text.Count(result.Files, "file"), where)
}

// TidyPool keeps the pool within its size. With empty it removes all cached worktrees of the project's tasks.
func TidyPool(ctx context.Context, proj *project.Project, empty bool, swept *Report) {
	if proj.Repo == nil || proj.Caller != nil {
		return
	}
	settings := proj.Settings()
	keep, roots := poolSize(proj), []string{proj.WorktreeRoot(proj.Repo, settings)}
	if empty {
		keep = 0
		roots = append(roots, taskRoots(ctx, proj)...)
		if err := errors.Join(watch.StopWatchers(proj.Home), sync.ForgetStatuses(proj.Home)); err != nil {
			swept.warn("What was kept about the checkout's files could not be deleted: %v.", err)
		}
	}
	slices.Sort(roots)
	for _, root := range slices.Compact(roots) {
		swept.tidy(root, keep)
	}
	for _, root := range proj.FormerRoots(proj.Repo) {
		if !slices.Contains(roots, root) {
			swept.tidy(root, 0)
		}
	}
}

func poolSize(proj *project.Project) int {
	if proj.ConfigErr != nil {
		return math.MaxInt // the project's own bound is not known
	}
	return proj.Settings().PoolSize
}

// taskRoots are the directories of the slots that the project's tasks use.
func taskRoots(ctx context.Context, proj *project.Project) []string {
	var roots []string
	for _, t := range proj.Config.Tasks {
		if repo, err := proj.RepoAt(ctx, t.Repo); err == nil {
			roots = append(roots, proj.WorktreeRoot(repo, proj.SettingsOf(t)))
		}
	}
	return roots
}

func (s *Report) tidy(root string, keep int) {
	tidied, err := worktree.Tidy(root, keep)
	s.Dropped += tidied.Dropped
	if err != nil {
		s.warn("Some old worktree files could not be deleted: %v.", err)
	}
	for _, dir := range tidied.Abandoned {
		notes := &s.Notices // only a notice, if it belongs to another repository
		if disk.Within(root, dir) {
			notes = &s.Warnings
		}
		*notes = append(*notes, dir+" holds unsaved work of a run that is no longer known. "+
			"Copy what you need, then delete that folder.")
	}
}
