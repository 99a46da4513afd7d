package history

import (
	"fmt"
	"time"

	"devtask/task/record"
)

// MaxBytes bounds the runs' folders together.
const MaxBytes = 1 << 30

// These are what saves and applies put in a run's folder.
const (
	// onlyCopyName keeps the run until its apply is undone.
	onlyCopyName = "only-copy"
	outputsName  = "outputs"
	replacedName = "replaced-files"
)

// KeepOnlyCopies is how long outputs that were not applied are kept, and files that an apply replaced.
const KeepOnlyCopies = 30 * 24 * time.Hour

// Recent returns the runs, given newest first, that hold such a copy and are within that time. Outputs do
// not count once the same task has newer ones, unless those are of a failure and these of a pass.
func Recent(runs []Summary, now time.Time) map[record.ID]bool {
	recent := map[record.ID]bool{}
	newer, passed := map[string]bool{}, map[string]bool{}
	for _, run := range runs {
		// A mirror does not get the outputs of a run with a result until that is applied.
		key := fmt.Sprint(run.TaskKey, run.Base.Mirror, run.HasResult && !run.Result.Applied)
		isSuperseded := run.TaskKey != "" && (passed[key] || newer[key] && run.Status != record.Pass)
		ended := run.StartedAt.Add(run.Duration.Duration())
		recent[run.ID] = run.HoldsOutputs && !isSuperseded && now.Sub(ended) < KeepOnlyCopies ||
			now.Sub(run.ReplacedAt) < KeepOnlyCopies
		newer[key], passed[key] = true, passed[key] || run.Status == record.Pass
	}
	return recent
}

// Beyond returns the runs, given newest first, that lie past either limit.
func Beyond(runs []Summary, keep int, bytes int64, spareNewest bool) []Summary {
	var total int64
	for i, run := range runs {
		total += run.Bytes
		spared := i == 0 && spareNewest
		if !spared && (i >= keep || total > bytes) {
			return runs[i:]
		}
	}
	return nil
}

// Precious returns the runs that hold the only copy of a result which was neither
// applied nor discarded, or of a file that an apply replaced. Of equal results only
// the newest counts. OnBranch says whether a branch or tag still has a run's commit.
func Precious(runs []Summary, onBranch func(Summary) bool) map[record.ID]bool {
	precious := map[record.ID]bool{}
	seen := map[string]bool{}
	for _, run := range runs {
		result := run.Result
		switch {
		case run.Unsaved, run.OnlyCopy:
			precious[run.ID] = true
		case !run.HasResult || result.Discarded:
		case len(result.Extras) > 0, result.HasRefs() && !result.Applied:
			precious[run.ID] = true
		case result.Applied || onBranch(run):
		case result.Digest == "" || !seen[run.Repo+result.Digest]:
			precious[run.ID] = true
			seen[run.Repo+result.Digest] = true
		}
	}
	return precious
}
