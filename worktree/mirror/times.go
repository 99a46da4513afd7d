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

// pushForward makes times rise: none is earlier than floor, and each stays as it is where that can be.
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
