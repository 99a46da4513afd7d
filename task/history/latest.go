package history

import (
	"slices"
	"time"

	"devtask/task/record"
)

// Usable reports whether a command can act on a run.
type Usable func(Summary) bool

// AnyRun is for the commands that only read a record.
func AnyRun(Summary) bool { return true }

// HasResult is also true of a run that failed, so that a command refuses that one and does not
// take an older one in its place.
func HasResult(s Summary) bool {
	return (s.HasResult && !s.IsCheck() || s.Unsaved || s.Status == record.Orphaned) && !s.IsDiscarded
}

// HasResultOrOutputs is for apply --outputs.
func HasResultOrOutputs(s Summary) bool {
	return HasResult(s) || s.HasOutputs && !s.IsDiscarded && !s.IsCheck()
}

// HasDiff is also true of a live run in a worktree.
func HasDiff(s Summary) bool { return HasResult(s) || s.Status == record.Running && s.Isolated }

// CanBeRetried is true of the run of a task that is over.
func CanBeRetried(s Summary) bool {
	return s.Kind != record.KindVerify && s.Kind != record.KindInspect && s.Status != record.Running
}

// CanBeResumed is true of a task's run that ended in a worktree without passing.
func CanBeResumed(s Summary) bool {
	return CanBeRetried(s) && CanBeInspected(s) && s.Status != record.Pass
}

// CanBeInspected is true of a run that has ended in a worktree.
func CanBeInspected(s Summary) bool {
	return s.Base.Commit != "" && s.Status != record.Running && s.Kind != record.KindVerify
}

// Latest returns the newest of some runs that is usable. A verification stands for the run that it
// checked. A run does not count once the same call has been made again and has ended.
func Latest(newestFirst, all []Summary, usable Usable) (Summary, bool) {
	var newer []Summary
	for _, run := range newestFirst {
		if !usable(run) && run.Verifies != "" {
			if i := slices.IndexFunc(all, func(s Summary) bool { return s.ID == run.Verifies }); i >= 0 {
				run = all[i]
			}
		}
		if usable(run) && !slices.ContainsFunc(newer, run.isSameCall) {
			return run, true
		}
		if run.Status != record.Running && !run.IsDiscarded && !run.IsCheck() {
			newer = append(newer, run)
		}
	}
	return Summary{}, false
}

func (s Summary) isSameCall(other Summary) bool {
	return s.Task == other.Task && s.Project == other.Project && s.Name == other.Name &&
		s.Params == other.Params && s.Args == other.Args && s.Argv == other.Argv
}

// Alternatives lists the runs that the user might mean instead of the latest: a live run that started later,
// and runs with an unused result if the latest is detached, overlaps them in time or is from the same call.
func Alternatives(latest Summary, runs []Summary, usable Usable) (others []Summary) {
	continued := map[record.ID]bool{}
	for _, run := range runs {
		continued[run.Continues] = true
	}
	for _, run := range runs {
		isLaterAndLive := run.Status == record.Running && run.Isolated && run.StartedAt.After(latest.StartedAt)
		isOpen := usable(run) && !run.IsApplied && run.Result.Pushed == "" && !continued[run.ID]
		overlaps := run.StartedAt.Before(latest.endedAt()) && latest.StartedAt.Before(run.endedAt())
		isOfOneCall := latest.With != "" && run.With == latest.With
		if run.ID != latest.ID && (isLaterAndLive || isOpen && (latest.Detached || overlaps || isOfOneCall)) {
			others = append(others, run)
		}
	}
	return others
}

func (s Summary) endedAt() time.Time { return s.StartedAt.Add(s.Duration.Duration()) }
