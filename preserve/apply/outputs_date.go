package apply

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"devtask/internal/git"
	"devtask/internal/scan"
)

// source is a file that outputs may have been built from, with its time in the mirror and
// in the checkout.
type source struct{ inMirror, inCheckout int64 }

// dates gives the outputs their times in the checkout. A tool such as make must take them
// for newer than the files that they were built from, and for older than any other.
func (d Delivery) dates(ctx context.Context, e Edit, files []Output, differing scan.Set) ([]int64, error) {
	latest := d.Began.UnixNano()
	for path := range differing {
		if stat := scan.Lstat(filepath.Join(e.root(), path)); stat.Storable() {
			latest = min(latest, stat.MTime)
		}
	}
	sources, err := d.sources(ctx, e, files)
	return dateBefore(latest, files, sources), err
}

// sources matter only for what an earlier run in the mirror built, which may be stale there.
func (d Delivery) sources(ctx context.Context, e Edit, files []Output) ([]source, error) {
	old := slices.IndexFunc(files, func(o Output) bool { return !o.Fresh && !o.IsDeleted() })
	if old < 0 || d.Parked == "" {
		return nil, nil
	}
	mirror, found := d.mirrorWith(files[old])
	if !found {
		return nil, &LostError{[]string{files[old].Path}}
	}
	view := e.checkout.Reading
	if err := view.ReadTree(ctx, e.Snapshot.Tree()); err != nil {
		return nil, err
	}
	entries, err := view.Entries(ctx)
	ofResult := scan.SetOf(git.ChangedPaths(e.Changes))
	var sources []source
	for _, entry := range entries {
		theirs, ours := scan.Lstat(filepath.Join(mirror, entry.Path)), scan.Lstat(filepath.Join(e.root(), entry.Path))
		if theirs.Storable() && ours.Storable() && !ofResult[entry.Path] {
			sources = append(sources, source{inMirror: theirs.MTime, inCheckout: ours.MTime})
		}
	}
	return sources, err
}

// dateBefore keeps the order of the files, puts all of them before latest, and one that
// is not fresh before each source that is newer in the mirror.
func dateBefore(latest int64, files []Output, sources []source) []int64 {
	newestFirst := make([]int, len(files))
	for i := range files {
		newestFirst[i] = i
	}
	slices.SortFunc(newestFirst, func(a, b int) int { return cmp.Compare(files[b].Now.MTime, files[a].Now.MTime) })
	slices.SortFunc(sources, func(a, b source) int { return cmp.Compare(b.inMirror, a.inMirror) })
	dates := make([]int64, len(files))
	for n, i := range newestFirst {
		file := files[i]
		if n == 0 || file.Now.MTime != files[newestFirst[n-1]].Now.MTime {
			latest--
		}
		if !file.Fresh {
			for ; len(sources) > 0 && sources[0].inMirror > file.Now.MTime; sources = sources[1:] {
				latest = min(latest, sources[0].inCheckout-1)
			}
			latest = min(latest, file.Now.MTime)
		}
		dates[i] = latest
	}
	return dates
}
