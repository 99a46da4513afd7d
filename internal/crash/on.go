//go:build crashpoints

package crash

import (
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
)

var passed atomic.Int64

// Point appends name to $CRASH_LOG, and kills the process if $CRASH_AT is this
// point's number or name.
func Point(name string) {
	n := passed.Add(1)
	if log, err := os.OpenFile(os.Getenv("CRASH_LOG"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		_, _ = fmt.Fprintln(log, name)
		_ = log.Close()
	}
	if at := os.Getenv("CRASH_AT"); at == name || at == strconv.FormatInt(n, 10) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

// Panic panics when $CRASH_PANIC names this place.
func Panic(place string) {
	if os.Getenv("CRASH_PANIC") == place {
		panic("requested in " + place)
	}
}

// Threshold is zero when $CRASH_ALL_LARGE is set, so that a small checkout takes the paths of a large one.
func Threshold(size int) int {
	if os.Getenv("CRASH_ALL_LARGE") != "" {
		return 0
	}
	return size
}
