package stage

import "time"

const (
	// A silent program is busy if it has used a processor for at least 1/busyShare of a busyWindow. An idle
	// runtime with its timers stays well below that.
	busyWindow = 600 * time.Millisecond
	busyShare  = 10
)

// activity tells a program that works in silence from one that waits, by the processor time that it uses.
type activity struct {
	// processorTime is costly, so it is called once in a busyWindow at most.
	processorTime func() time.Duration

	sampledAt time.Time
	used      time.Duration
	wasIdle   bool
}

// reset forgets the samples.
func (a *activity) reset() { *a = activity{processorTime: a.processorTime} }

// isIdle is false until a whole window has been seen.
func (a *activity) isIdle(now time.Time) bool {
	if elapsed := now.Sub(a.sampledAt); elapsed >= busyWindow {
		used := a.processorTime()
		a.wasIdle = !a.sampledAt.IsZero() && used-a.used < elapsed/busyShare
		a.sampledAt, a.used = now, used
	}
	return a.wasIdle
}

// excuse counts the program as idle, whatever it has used up to now.
func (a *activity) excuse(now time.Time) {
	a.sampledAt, a.used, a.wasIdle = now, a.processorTime(), true
}
