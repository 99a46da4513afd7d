package task

import (
	"context"
	"io"
	"os"
	"regexp"
	"slices"

	"devtask/task/history"
	"devtask/task/record"
	"devtask/worktree"
)

const (
	// failureTail is how much is read from the end of a failed stage's log.
	failureTail = 64 << 10
	// mostFailures bounds the stages that are reported at once.
	mostFailures = 4
)

// Failure is a stage of a check that failed.
type Failure struct {
	Stage record.Stage
	// Output is the end of its log, as it was written, but with paths that start at the top of the repository.
	Output []byte
}

// Failures returns a run, and how it failed some checks. With none given, they are those of its present files.
func (e *Engine) Failures(
	ctx context.Context, id record.ID, checks []record.ID,
) (run record.Run, failures []Failure, err error) {
	if run, err = e.Load(id); err != nil {
		return run, nil, err
	}
	if len(checks) == 0 {
		checks = e.failedChecks(ctx, id)
	}
	repo, err := e.RepoAt(ctx, run.Call.Repo)
	if err != nil {
		return run, nil, err
	}
	// The check's worktree is gone, and a path into it would mislead.
	slots, name := regexp.QuoteMeta(e.WorktreeRoot(repo, e.Settings())), regexp.QuoteMeta(worktree.NameOf(repo.Repo))
	inWorktree := regexp.MustCompile(`(file://)?` + slots + `/\S*?/` + name + `/`)
	for _, checkID := range checks {
		check, loadErr := e.Load(checkID)
		if loadErr != nil {
			return run, nil, loadErr
		}
		for _, stage := range check.AllStages() {
			if stage.Failed() && len(failures) < mostFailures {
				failures = append(failures, Failure{stage, inWorktree.ReplaceAll(endOfLog(stage), nil)})
			}
		}
	}
	return run, failures, nil
}

// failedChecks are the checks that a run's present files have failed, and its latest verification if that failed.
func (e *Engine) failedChecks(ctx context.Context, id record.ID) (ids []record.ID) {
	runs, _ := e.Runs()
	for _, check := range e.ChecksAmong(ctx, id, runs) {
		if check.Failed() {
			ids = append(ids, check.Run)
		}
	}
	i := slices.IndexFunc(runs, func(s history.Summary) bool { return s.Verifies == id })
	if i >= 0 && (runs[i].Status == record.Fail || runs[i].Status == record.Timeout) {
		ids = append(ids, runs[i].ID)
	}
	return ids
}

// endOfLog falls back on what the record has, if the log is gone.
func endOfLog(stage record.Stage) []byte {
	log, err := os.Open(stage.Log)
	if err != nil {
		return []byte(stage.Stdout + stage.Stderr)
	}
	defer log.Close()
	_, _ = log.Seek(-failureTail, io.SeekEnd) // a shorter log is read from its start
	end, _ := io.ReadAll(io.LimitReader(log, failureTail))
	return end
}
