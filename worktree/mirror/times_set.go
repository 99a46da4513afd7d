package mirror

import (
	"errors"
	"io/fs"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// setTimes gives the files their new times, and returns once the clock has passed them.
func (r *Retiming) setTimes(coarse bool) error {
	moments := make([]moment, len(r.files))
	for i, file := range r.files {
		moments[i] = file.at
	}
	slices.SortFunc(moments, moment.compare)
	moments = slices.Compact(moments)
	floor := r.floor
	if r.BuiltUntil == 0 {
		floor = math.MinInt64 / 2
	}
	now := time.Now().UnixNano()
	given := pushForward(earliestTimes(moments), floor, now)
	if coarse {
		given = pushBack(given)
	} else if r.BuiltUntil > 0 {
		// The run waits for one gap at most. The others must fit in the time since the last run.
		widen(given, r.editsAfterBuilds(moments, given), 1+int(max(0, now-floor)/clearlyNewer))
	}
	var group errgroup.Group
	for part := range slices.Chunk(r.files, max(256, len(r.files)/runtime.NumCPU()+1)) {
		group.Go(func() (err error) {
			for _, file := range part {
				rank, _ := slices.BinarySearchFunc(moments, file.at, moment.compare)
				err = errors.Join(err, r.setTime(file, given[rank]))
			}
			return err
		})
	}
	err := group.Wait()
	for i, when := range slices.Backward(given) {
		if when > moments[i].time {
			_, clockErr := scan.After(r.State, scan.Moment(when))
			return errors.Join(err, clockErr)
		}
	}
	return err
}

// earliestTimes returns the time of each of the sorted moments, except that a file which was saved during a run is
// clearly newer than what that run built without it.
func earliestTimes(moments []moment) []int64 {
	times, built := make([]int64, len(moments)), int64(math.MinInt64)
	for i, at := range moments {
		switch times[i] = at.time; {
		case at.ofLayer:
			built = max(built, at.time)
		case at.time < built:
			times[i] = built + clearlyNewer
		}
	}
	return times
}

// editsAfterBuilds lists the ranks of the moments at which a source is first over a second newer than an ignored
// file, or was saved during the run that built one, where pushForward may have closed that gap.
func (r *Retiming) editsAfterBuilds(moments []moment, given []int64) (ranks []int) {
	isSource, isIgnored := make([]bool, len(moments)), make([]bool, len(moments))
	for _, file := range r.files {
		if rank, _ := slices.BinarySearchFunc(moments, file.at, moment.compare); !file.node.IsDir() {
			isSource[rank], isIgnored[rank] = isSource[rank] || file.given != nil, isIgnored[rank] || file.given == nil
		}
	}
	firstBuilt, earliest := -1, earliestTimes(moments)
	for i, at := range moments {
		if isSource[i] && firstBuilt >= 0 && (at.order-moments[firstBuilt].order > second || earliest[i] > at.time) {
			if firstBuilt = -1; given[i-1] > moments[i-1].time {
				ranks = append(ranks, i)
			}
		}
		if isIgnored[i] && firstBuilt < 0 {
			firstBuilt = i
		}
	}
	return ranks
}

// widen makes the times at the last few ranks clearly newer than those before them, and keeps the order.
func widen(times []int64, ranks []int, most int) {
	if ranks = ranks[max(0, len(ranks)-most):]; len(ranks) == 0 {
		return
	}
	before := slices.Clone(times)
	for i := ranks[0]; i < len(times); i++ {
		gap := min(widestStep, before[i]-before[i-1])
		if _, isWide := slices.BinarySearch(ranks, i); isWide {
			gap = clearlyNewer
		}
		times[i] = max(times[i], times[i-1]+gap)
	}
}

func (r *Retiming) setTime(file timedFile, when int64) error {
	path := r.Tree + "/" + file.path
	if file.given != nil {
		*file.given = when
	}
	node := file.node
	// A scan trusts the names in a directory whose identity is unchanged, so a stale one must not be updated.
	wasCurrent := !node.IsDir() || scan.Lstat(path) == node.Stat
	// pnpm and uv install hard links. Setting such a file's time would change the user's copy too.
	if wasCurrent && node.MTime == when || file.given == nil && scan.IsHardLinked(path) {
		return nil
	}
	if err := disk.SetTime(path, when); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if wasCurrent {
		node.Stat = scan.Lstat(path)
	} else {
		node.MTime, node.CTime = when, 0
	}
	return nil
}

const (
	second = int64(time.Second)
	// widestStep keeps the order for tools that compare milliseconds.
	widestStep = int64(time.Millisecond)
	// clearlyNewer is enough for a tool that compares whole seconds, as Mix does, or overlooks one, as Ant does.
	clearlyNewer = second + widestStep
	// longestWait is how far new times may reach past the present, for which the run waits.
	longestWait = int64(40 * time.Millisecond)
)

// IsCoarse reports whether the file system of a directory that was just written to keeps
// whole seconds only.
func IsCoarse(dir string) bool {
	stat := scan.Lstat(dir)
	return stat.CTime%second == 0 && stat.MTime%second == 0
}

// pushForward makes times strictly increasing, and no earlier than floor. It changes each as little as it can.
func pushForward(times []int64, floor, now int64) []int64 {
	if len(times) == 0 {
		return nil
	}
	// New times reach from the floor, or from a layer's own, to about the present.
	start := floor
	for i := 1; i < len(times); i++ {
		if times[i] <= times[i-1] {
			start = max(start, times[i-1])
		}
	}
	step := max(1, min(widestStep, max(now-start, longestWait)/int64(len(times))))
	pushed := []int64{max(times[0], floor)}
	for i := 1; i < len(times); i++ {
		gap := step
		if times[i] > times[i-1] {
			gap = min(step, times[i]-times[i-1])
		}
		pushed = append(pushed, max(times[i], pushed[i-1]+gap))
	}
	return pushed
}

// pushBack rounds sorted times down to whole seconds that are all different.
func pushBack(times []int64) []int64 {
	pushed := make([]int64, len(times))
	next := int64(math.MaxInt64)
	for i, t := range slices.Backward(times) {
		pushed[i] = min(t-t%second, next-second)
		next = pushed[i]
	}
	return pushed
}
