package apply

import (
	"cmp"
	"path/filepath"
	"slices"

	"devtask/internal/scan"
)

// mtimes chooses the outputs' modification times in the checkout. To a tool such as make they must be newer
// than the files that they were built from, and older than any file that was saved since or that differed in
// the run.
func (d outputsToApply) mtimes(root string, files []Output, differing scan.Set) []int64 {
	latest := d.run.StartedAt.UnixNano()
	for path := range differing {
		if stat := scan.Lstat(filepath.Join(root, path)); stat.Storable() {
			latest = min(latest, stat.MTime)
		}
	}
	return mtimesBefore(latest, files)
}

// mtimesBefore keeps the order of the files, and makes each older than latest and no newer than its Order.
func mtimesBefore(latest int64, files []Output) []int64 {
	// Older lists have no Order.
	order := func(i int) int64 { return cmp.Or(files[i].Order, min(latest, files[i].Now.MTime)) }
	compare := func(a, b int) int {
		return cmp.Or(cmp.Compare(order(b), order(a)), cmp.Compare(files[b].Now.MTime, files[a].Now.MTime))
	}
	newestFirst := make([]int, len(files))
	for i := range files {
		newestFirst[i] = i
	}
	slices.SortFunc(newestFirst, compare)
	dates, next := make([]int64, len(files)), latest
	for n, i := range newestFirst {
		if n == 0 || compare(i, newestFirst[n-1]) != 0 {
			next = min(next-1, order(i))
			if order(i) == files[i].Began { // an edit in the same tick of the clock came later
				next = min(next, order(i)-1)
			}
		}
		dates[i] = next
	}
	return dates
}
