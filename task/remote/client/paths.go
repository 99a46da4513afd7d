package client

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"devtask/internal/text"
	"devtask/task/record"
)

// pathMap translates the worker's paths to local ones.
type pathMap struct {
	dir, workerDir string
	// checkout is the root of the user's files.
	checkout string
}

func (m pathMap) message(message string) string {
	const longest = 8 << 10
	if m.workerDir != "" {
		message = strings.ReplaceAll(message, m.workerDir, m.dir)
	}
	return text.SafeLines(message[:min(len(message), longest)])
}

var logName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+-[^/\x00]+\.log$`) })

// stage translates a stage's record, and rejects a stage that the run does not have. One carried over from
// an earlier run keeps its local record.
func (m pathMap) stage(run record.Run, state record.Stage, kind record.EventType) (_ record.Stage, isKnown bool) {
	isSetup := kind == record.SetupChanged
	at := slices.IndexFunc(run.Stages, func(s record.Stage) bool { return s.Name == state.Name })
	switch {
	case isSetup && len(run.Setup) >= maxSetups, !isSetup && at < 0:
		return state, false
	case state.CarriedFrom != "" && !isSetup:
		return run.Stages[at], true
	}
	if name := filepath.Base(state.Log); logName().MatchString(name) {
		state.Log = filepath.Join(m.dir, "logs", name)
	} else {
		state.Log = ""
	}
	if state.Checkout != "" {
		state.Checkout = m.checkout
	}
	if !filepath.IsLocal(state.Cwd) {
		state.Cwd = "."
	}
	return state, true
}
