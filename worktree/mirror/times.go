package mirror

import (
	"math"
	"slices"
	"time"

	"devtask/internal/scan"
)

const (
	second = int64(time.Second)
	// widestStep keeps the order for tools that compare milliseconds.
	widestStep = int64(time.Millisecond)
	// longestWait is how far new times may reach past the present, for which the run waits.
	longestWait = int64(40 * time.Millisecond)
)

// IsCoarse reports whether the file system of a folder that was just written to keeps
// whole seconds only.
func IsCoarse(dir string) bool {
	stat := scan.Lstat(dir)
	return stat.CTime%second == 0 && stat.MTime%second == 0
}

// distinct sorts times, and drops the repeated ones.
func distinct(times []int64) []int64 {
	slices.Sort(times)
	return slices.Compact(times)
}

// pushForward gives sorted times their counterparts: in the same order, none earlier
// than floor, and each as it is where that can be.
func pushForward(times []int64, floor, now int64) []int64 {
	room := max(now-floor, longestWait)
	step := max(1, min(widestStep, room/int64(max(1, len(times)))))
	pushed := make([]int64, len(times))
	for i, t := range times {
		pushed[i] = max(t, floor)
		if i > 0 {
			pushed[i] = max(t, pushed[i-1]+min(step, t-times[i-1]))
		}
	}
	return pushed
}

// pushBack gives sorted times counterparts in whole seconds, in the same order.
func pushBack(times []int64) []int64 {
	pushed := make([]int64, len(times))
	next := int64(math.MaxInt64)
	for i, t := range slices.Backward(times) {
		pushed[i] = min(t-t%second, next-second)
		next = pushed[i]
	}
	return pushed
}
