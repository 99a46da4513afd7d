package apply

import (
	"cmp"
	"path/filepath"
	"slices"

	"devtask/internal/scan"
)

// dates gives the outputs their times in the checkout. A tool such as make must take them
// for newer than the files that they were built from, and for older than any other: those that
// were saved since, and those that the run had otherwise.
func (d Delivery) dates(root string, files []Output, differing scan.Set) []int64 {
	latest := d.Began.UnixNano()
	for path := range differing {
		if stat := scan.Lstat(filepath.Join(root, path)); stat.Storable() {
			latest = min(latest, stat.MTime)
		}
	}
	return dateBefore(latest, files)
}

// dateBefore keeps the order of the files, and puts each before latest and its own place in the order.
func dateBefore(latest int64, files []Output) []int64 {
	// A list that was stored without that place has none.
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
