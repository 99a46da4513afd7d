package history

import (
	"slices"
	"strings"

	"devtask/task/record"
)

// OfTask returns the run that a task's name means: its newest in the project's directory, or else in any.
// A check of another run, a commit of --each and a round of --watch count only if the task has no other run.
func OfTask(newestFirst []Summary, task, project string) (Summary, bool) {
	var best Summary
	bestRank := 0
	for _, run := range newestFirst {
		if !slices.Contains(run.Tasks(), task) && run.Task != task {
			continue
		}
		rank := 1
		if run.Project == project {
			rank += 2
		}
		if !run.isIncidental() {
			rank++
		}
		if rank > bestRank {
			best, bestRank = run, rank
		}
	}
	return best, bestRank > 0
}

// Tasks names the tasks of a run. Those that shared a worktree are one run, as in "build+test".
func (s Summary) Tasks() []string { return strings.Split(s.Task, "+") }

// isIncidental is false of a live follow-up, which may yet change something.
func (s Summary) isIncidental() bool {
	return s.Kind == record.KindWatch || s.Kind == record.KindEach || s.IsCheck() && s.Status != record.Running
}
