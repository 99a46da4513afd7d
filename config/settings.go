package config

import (
	"time"
)

// From says which code a task runs on: one of these words, or a git revision.
type From string

// The bases that are not revisions.
const (
	FromUpstream From = "upstream"
	FromWork     From = "work"
	FromStaged   From = "staged"
)

// Sync says how the remote is consulted.
type Sync string

// The ways to consult the remote.
const (
	SyncFetch  Sync = "fetch"
	SyncStrict Sync = "strict"
	SyncNone   Sync = "none"
	SyncPull   Sync = "pull"
)

// Choice is a switch that can also be Auto, which leaves the decision to devtask.
type Choice int

// The values of a Choice.
const (
	Auto Choice = iota
	On
	Off
)

// Limits bound the stages of a run. They are part of a plan's JSON.
type Limits struct {
	// Timeout is zero for none.
	Timeout time.Duration `json:"timeoutNs"`
	// TimeoutForced is set by a flag or variable, which overrides a stage's own key.
	TimeoutForced bool          `json:"timeoutForced,omitempty"`
	Grace         time.Duration `json:"graceNs"`
	Jobs          int           `json:"jobs"`
}

// Settings are the values in force for one task.
type Settings struct {
	Isolate, AutoCommit    bool
	From                   From
	Target, Remote         string
	Sync                   Sync
	WorktreeDir, OutputDir string
	Limits
	// TimeoutIsDefault is set if no flag, variable or file gives a timeout.
	TimeoutIsDefault   bool
	Artifacts          []string
	KeepRuns, PoolSize int
	Each               string
	// Mirror is Auto unless a flag, variable or key sets it. MirrorLimit is in bytes.
	Mirror      Choice
	MirrorLimit int64
	// Hot is Auto unless a flag, variable or key sets it.
	Hot Choice
	// Apply writes the result and the outputs of a passing run into the checkout.
	Apply bool
	// Branch is the pattern for the names of result branches, or empty for the usual one.
	Branch string
	// Serial makes one run of the tasks of a call, whatever their base. Parallel runs them in parallel.
	Serial, Parallel bool
	// Runner is empty for this machine.
	Runner string
	// Name is what the user calls the run.
	Name string
	// After are the runs to build on or to check, as the user named them.
	After       []string
	Interactive bool
	// Notify lets the full screen ring the bell and set the terminal's title.
	Notify bool
	// Watcher lets a large checkout have a process that watches it for changes.
	Watcher bool

	FailFast, Fresh, Jail, Watch, NoCache bool
	Plain, JSON, Events, ExitCode, DryRun bool
}

// Check refuses settings that contradict each other.
func (s Settings) Check() error {
	var clash string
	switch {
	case s.Sync == SyncPull && s.Isolate:
		clash = "sync pull would move your branch, so it needs --no-worktree-isolation; an isolated run fetches"
	case s.Jail && !s.Isolate:
		clash = "the jail confines a task to its worktree, so it cannot run in place; drop one of the two"
	case s.Each != "" && (s.Watch || !s.Isolate):
		clash = "--each checks out every commit, so it goes with neither --watch nor --no-worktree-isolation"
	case s.Watch && !s.Isolate:
		clash = "--watch runs on snapshots, so it cannot run in place; drop --no-worktree-isolation"
	case s.JSON && s.Events:
		clash = "--json and --events both write to stdout; choose one"
	default:
		return nil
	}
	return &Error{Message: clash}
}

// HotObstacle names the setting with which the user's saves cannot be copied into a run, or is empty.
func (s Settings) HotObstacle() string {
	switch {
	case len(s.After) > 0:
		return "--after"
	case s.Each != "":
		return "--each"
	case s.Watch:
		return "--watch"
	case s.Runner != "":
		return "the runner " + s.Runner
	case s.From != FromWork:
		return "the base " + string(s.From)
	case s.Mirror == Off:
		return "--no-mirror"
	default:
		return ""
	}
}
