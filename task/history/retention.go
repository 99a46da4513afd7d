package history

import "devtask/task/record"

// MaxBytes bounds the runs' folders together.
const MaxBytes = 1 << 30

// onlyCopyName is what the ledger of applies puts in a run's folder to keep the run.
const onlyCopyName = "only-copy"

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
		case len(result.Extras) > 0:
			precious[run.ID] = true
		case result.Applied || onBranch(run):
		case result.Digest == "" || !seen[run.Repo+result.Digest]:
			precious[run.ID] = true
			seen[run.Repo+result.Digest] = true
		}
	}
	return precious
}
