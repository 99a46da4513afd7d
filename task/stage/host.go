// Package stage runs a task's commands in dependency order, with timeouts and bounded logs. It knows nothing
// of git or of worktrees.
package stage

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/task/record"
)

// tailKept is how much of each stream the record holds.
const tailKept = 16 << 10

// Streams says where a stage's output goes besides its log. A writer that blocks
// slows the stage down.
type Streams struct {
	Stdout, Stderr io.Writer
	// Raw, if set, gets all that is sent to a stage's own terminal, as it is.
	Raw io.Writer
	// Columns and Rows, if set, give the stage a terminal of that size.
	Columns, Rows int
	// Stdin is devtask's own input, if a stage may read that while its output is shown.
	Stdin *os.File
}

// Start is how a stage starts.
type Start struct {
	Dir string
	Env proc.Env
	// Stdin is set if it reads the Stdin of its Streams.
	Stdin bool
	// Keys is set if it can be typed to, where the host has Panes.
	Keys bool
	// SnapshotOf is the checkout, if the host's Root holds a snapshot of its files.
	SnapshotOf string
	// Replacement, if set, is the stage with another command, tool or arguments.
	Replacement *config.Stage
}

// Terminal is what an interactive stage gets.
type Terminal struct {
	Stdin *os.File
	// Keyboard is set if Stdin is a terminal, and Screen if the output is one too.
	Keyboard, Screen bool
}

// Host is the place where one run's stages run.
type Host struct {
	Run   record.ID
	Procs *proc.Runner
	Group proc.Group
	// Streams is called once for each stage that starts.
	Streams func(run record.ID, stage string) Streams
	// Borrow hands over devtask's own input, and its terminal if it has one.
	Borrow func() (terminal Terminal, giveBack func())
	// Panes, if set, gives each stage that takes input a terminal, in place of a borrowed one.
	Panes Panes
	// Keyboard is a semaphore for Borrow, which all hosts share.
	Keyboard chan struct{}
	Hurry    <-chan struct{}
	// Interrupt is called when Ctrl-C reached an interactive stage, and not us.
	Interrupt func()
	Warn      func(string)

	// Dir is where stages run, and Root what they must stay inside.
	Dir, Root string
	LogDir    string
	// Env comes before a stage's own variables, and Given after them.
	Env, Given proc.Env
	Args       []string
	Limits     config.Limits
	// Jail is a prefix for every command line.
	Jail []string
	// Failed, if set, is called after a stage has been reported as failed, or as unable to start.
	Failed func(record.Stage)

	reporting sync.Mutex
	mu        sync.Mutex
	logs      int
	closers   []func()
}

// Describe is the record of a stage that has not started.
func Describe(s config.Stage, limits config.Limits, args []string) record.Stage {
	s.Turn = 0
	definition, _ := json.Marshal(s)
	if len(args) > 0 {
		definition = fmt.Appendf(definition, "%q", args)
	}
	return record.Stage{
		Name: s.Name, Status: record.Pending, Command: s.Command(), Cwd: cmp.Or(s.Dir, "."), Service: s.Ready != nil,
		Timeout:    record.Millis(timeoutOf(s, limits).Milliseconds()),
		Definition: fmt.Sprintf("%.8x", sha256.Sum256(definition)),
	}
}

func timeoutOf(s config.Stage, limits config.Limits) time.Duration {
	switch {
	case limits.TimeoutForced:
		return limits.Timeout
	case s.Timeout != nil:
		return *s.Timeout
	case s.Ready != nil && limits.Timeout > readyTimeout:
		return readyTimeout
	default:
		return limits.Timeout
	}
}

// Close seals the logs. The run's processes must have been stopped.
func (h *Host) Close() {
	h.mu.Lock()
	closers := h.closers
	h.closers = nil
	h.mu.Unlock()
	for _, closeOne := range closers {
		closeOne()
	}
}
