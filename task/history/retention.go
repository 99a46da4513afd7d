package history

import (
	"fmt"
	"time"

	"devtask/task/record"
)

// MaxBytes bounds the runs' directories together.
const MaxBytes = 1 << 30

// Saves and applies create these in a run's directory.
const (
	// onlyCopyName keeps the run until its apply is undone.
	onlyCopyName = "only-copy"
	outputsName  = "outputs"
	replacedName = "replaced-files"
)

// KeepOnlyCopies is how long unapplied outputs, and files that an apply replaced, are kept.
const KeepOnlyCopies = 30 * 24 * time.Hour

// Recent returns the runs, given newest first, that hold such files and are within KeepOnlyCopies. A run's
// outputs stop counting once the same task has newer ones, unless the run passed and the newer ones failed.
func Recent(runs []Summary, now time.Time) map[record.ID]bool {
	recent := map[record.ID]bool{}
	newer, passed := map[string]bool{}, map[string]bool{}
	for _, run := range runs {
		// A mirror does not get the outputs of a run with a result until that is applied.
		key := fmt.Sprint(run.TaskKey, run.Base.Mirror, run.HasResult && !run.Result.Applied)
		isSuperseded := run.TaskKey != "" && (passed[key] || newer[key] && run.Status != record.Pass)
		recent[run.ID] = run.HoldsOutputs && !isSuperseded && now.Sub(run.endedAt()) < KeepOnlyCopies ||
			now.Sub(run.ReplacedAt) < KeepOnlyCopies
		newer[key], passed[key] = true, passed[key] || run.Status == record.Pass
	}
	return recent
}

// Irreplaceable returns the runs that hold the only copy of a result which was neither applied nor discarded,
// or of a file that an apply replaced. Of equal results only the newest counts. OnBranch says whether a branch
// or tag still has a run's commit.
func Irreplaceable(runs []Summary, onBranch func(Summary) bool) map[record.ID]bool {
	irreplaceable := map[record.ID]bool{}
	seen := map[string]bool{}
	for _, run := range runs {
		result := run.Result
		switch {
		case run.Unsaved, run.OnlyCopy:
			irreplaceable[run.ID] = true
		case !run.HasResult || result.Discarded:
		case len(result.Extras) > 0, result.HasRefs() && !result.Applied:
			irreplaceable[run.ID] = true
		case result.Applied || onBranch(run):
		case result.Digest == "" || !seen[run.Repo+result.Digest]:
			irreplaceable[run.ID] = true
			seen[run.Repo+result.Digest] = true
		}
	}
	return irreplaceable
}
