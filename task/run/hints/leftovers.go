package hints

import (
	"context"
	"path"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/task/history"
	"devtask/task/record"
)

// Leftovers are the facts about a failure in a mirror that had the ignored files of other tasks' runs.
type Leftovers struct {
	Output string
	// Runs made those files.
	Runs []record.Run
	// LastPass is that of the same task and arguments, or nil.
	LastPass *record.Run
	// ChangedSince lists the files that differ from those which a run started with.
	ChangedSince func(record.Run) ([]string, error)
}

// Suspects returns the runs whose files may have caused the failure. The last pass must have been without them.
// Then either the code is that of the last pass, or the output names one of their files and no file that was edited.
func (l Leftovers) Suspects() (suspects []record.Run) {
	for _, run := range l.Runs {
		since := run
		if l.LastPass != nil {
			since = *l.LastPass
		}
		if slices.ContainsFunc(since.Earlier, func(e record.EarlierRun) bool { return e.ID == run.ID }) {
			continue
		}
		isNamed := run.Outputs != nil && slices.ContainsFunc(slices.Concat(run.Outputs.Made, run.Outputs.Deleted),
			func(file string) bool { return Names(l.Output, strings.TrimSuffix(file, "/")) })
		if !isNamed && l.LastPass == nil {
			continue
		}
		changed, err := l.ChangedSince(since)
		isSameCode := l.LastPass != nil && len(changed) == 0
		namesAnEdit := slices.ContainsFunc(changed, func(file string) bool { return Names(l.Output, path.Base(file)) })
		if err == nil && (isSameCode || isNamed && !namesAnEdit) {
			suspects = append(suspects, run)
		}
	}
	return suspects
}

// ChangedBetween lists the files that differ between an earlier run's base and a commit.
func ChangedBetween(ctx context.Context, repo git.Repo, earlier record.Run, now git.Commit) ([]string, error) {
	changes, err := repo.Diff(ctx, earlier.Base.Commit.Tree(), now.Tree())
	return git.ChangedPaths(changes), err
}

// LastPass finds the latest run that passed in a mirror of the same checkout, with the same task and arguments.
func LastPass(store history.Store, run record.Run) *record.Run {
	const mostRead = 20
	runs, _ := store.List()
	runs = slices.DeleteFunc(runs, func(s history.Summary) bool {
		return s.Task != run.Task || s.Status != record.Pass || !s.Base.Mirror || s.MemoOf != "" ||
			s.GitDir != run.Call.GitDir
	})
	for _, summary := range runs[:min(len(runs), mostRead)] {
		if pass, err := store.Load(summary.ID); err == nil && pass.TaskKey() == run.TaskKey() {
			return &pass
		}
	}
	return nil
}
