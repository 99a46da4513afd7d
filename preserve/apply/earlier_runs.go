package apply

import (
	"context"
	"fmt"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// These bound the search for the runs that a result builds on.
const (
	maxCommitsBehind = 200
	maxEarlierRuns   = 10
)

// warnOfEarlierRuns warns of the results that a run started from and that the snapshot lacks, oldest first. An
// apply writes only the task's own changes, which may depend on them.
func (s *session) warnOfEarlierRuns(
	ctx context.Context, r project.Result, view git.Repo, snapshot git.Commit,
) []string {
	if r.Since() == r.Repo.Head || r.Repo.Head == "" || !r.HasChanges() {
		return nil
	}
	log, err := view.Log(ctx, string(r.Repo.Head)+".."+string(r.Since()), maxCommitsBehind)
	if err != nil || len(log) == 0 {
		return nil
	}
	made := map[git.Commit]record.ID{}
	runs, _ := s.proj.Store.List() // a damaged record counts as gone
	for _, run := range runs {
		if run.Repo == r.Call.Repo && run.ID != r.ID {
			made[run.Result.Commit] = run.ID
		}
	}
	commits := git.CommitsOf(log)
	makers := map[git.Commit]git.Maker{}
	if !r.Base.Snapshot { // the commit of a snapshot has a trailer too
		makers, _ = view.UnamendedRuns(ctx, commits)
	}
	var warnings []string
	for _, commit := range commits {
		id, since, wasApplied := record.ID(makers[commit].Run), commit+"^", false
		next := "git cherry-pick --no-commit " + commit.Short()
		if made[commit] != "" {
			earlier, loadErr := s.proj.Store.Load(made[commit])
			if loadErr != nil {
				continue
			}
			id, since, wasApplied = earlier.ID, earlier.Since(), earlier.Result.Applied
			next = "devtask apply " + string(id)
			if earlier.BrokeGuard() {
				next += " --break-glass REASON"
			}
		}
		if id != "" && len(warnings) < maxEarlierRuns && lacks(ctx, view, snapshot, since, commit, wasApplied) {
			warnings = append(warnings, fmt.Sprintf("Run %s began on the result of run %s, which your checkout lacks "+
				"and this apply does not include. To apply it: %s", r.ID, text.Safe(string(id)), next))
		}
	}
	s.warnings = append(s.warnings, warnings...)
	return warnings
}

// lacks reports whether some of a change is missing from a snapshot. If the change was applied, a conflict
// only means that the user has edited it since.
func lacks(ctx context.Context, view git.Repo, snapshot, since, commit git.Commit, wasApplied bool) bool {
	merged, err := view.MergeThrough(ctx, since.Tree(), snapshot.Tree(), commit.Tree(), false)
	if err != nil || len(merged.Conflicts) > 0 {
		return !wasApplied
	}
	changes, err := view.Diff(ctx, snapshot.Tree(), merged.Tree)
	return err != nil || len(changes) > 0
}
