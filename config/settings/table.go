// Package settings has the table of devtask's flags, variables and keys, and works out which values are in
// force. To add a setting, add a row to Table and a field to config.Settings, and a key to the JSON Schema
// if files may have it.
//
// From the weakest to the strongest, a value comes from its default, the user's file, the top of
// devtask.yaml, the task, a variable and a flag.
package settings

import (
	"cmp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"devtask/config"
	"devtask/preserve/branchname"
)

// Level says where in a file a setting may be written.
type Level int

// The levels.
const (
	NotInFiles Level = iota
	TopOnly
	TopAndTask
)

// Command is a set of devtask's commands.
type Command int

// The commands that have flags from the table. Run includes exec, and every command inherits the Global flags.
const (
	Run Command = 1 << iota
	Resume
	Retry
	Inspect
	Verify
	Promote
	Sweep
	Doctor
	Global

	runsStages = Run | Resume | Retry | Inspect | Verify | Promote
)

// Option is one setting with all the ways to give it.
type Option struct {
	// Flag is empty for a setting that is only a key and a variable.
	Flag, Short string
	// Value names the flag's argument; a switch has none.
	Value string
	Help  string
	// Commands are those that have the flag.
	Commands Command
	Key      string
	Level    Level

	// variable is set if the name that follows from the flag has another meaning.
	variable string
	// flagOnly is set for a setting that only makes sense for one call, and so has no variable.
	flagOnly bool
	// byDefault is the default as a user would write it; empty leaves the zero value.
	byDefault string
	// negated is set when the flag turns the key off.
	negated bool
	isPath  bool
	// assign parses a value strictly, and stores it.
	assign func(*config.Settings, string) error
}

// Variable is the setting's environment variable, or empty if it has none.
func (o Option) Variable() string {
	if o.flagOnly {
		return ""
	}
	return cmp.Or(o.variable, "DEVTASK_"+strings.ToUpper(strings.ReplaceAll(cmp.Or(o.Flag, o.Key), "-", "_")))
}

// Table lists every setting. If two rows assign the same field, the later one wins.
var Table = []Option{
	{
		Flag: "name", Value: "TEXT", Key: "name", flagOnly: true,
		Help:     "name for the run, used in lists, its branch and its commit",
		Commands: Run | Resume | Retry,
		assign:   into(parseRunName, func(s *config.Settings) *string { return &s.Name }),
	},
	{
		Flag: "after", Value: "RUN", Key: "after", flagOnly: true,
		Help:     "start from RUN's files, to check or extend its work; may be repeated",
		Commands: Run | Retry,
		assign:   into(parseAfter, func(s *config.Settings) *[]string { return &s.After }),
	},
	{
		Flag: "interactive", Key: "interactive", flagOnly: true,
		Help:     "give the task's stages keyboard input, like interactive: true",
		Commands: Run | Resume | Retry,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Interactive }),
	},
	{
		Flag: "from", Value: "BASE", Key: "from", Level: TopAndTask, byDefault: string(config.FromUpstream),
		Help:     "code to run on: upstream, work, staged, a revision or pull/7 (default: see devtask list)",
		Commands: Run | Retry | Verify,
		assign:   into(ParseWord[config.From], func(s *config.Settings) *config.From { return &s.From }),
	},
	{
		Flag: "target", Value: "BRANCH", Key: "target", Level: TopAndTask,
		Help:     "branch that --from upstream uses (default: the remote's default branch)",
		Commands: Run | Retry | Verify | Promote | Sweep,
		assign:   into(parseBranch, func(s *config.Settings) *string { return &s.Target }),
	},
	{
		Flag: "remote", Value: "NAME", Key: "remote", Level: TopAndTask,
		Help:     "remote to fetch from (default: origin)",
		Commands: Run | Retry | Verify | Promote | Sweep,
		assign:   into(ParseWord[string], func(s *config.Settings) *string { return &s.Remote }),
	},
	{
		Flag: "sync", Value: "MODE", Key: "sync", Level: TopAndTask, byDefault: string(config.SyncFetch),
		Help:     "fetch (default), strict (fail if the fetch does), none, or pull (in place only)",
		Commands: Run | Retry | Verify | Sweep,
		assign:   into(parseSync, func(s *config.Settings) *config.Sync { return &s.Sync }),
	},
	{
		Flag: "each", Value: "RANGE", Key: "each",
		Help:     "run on every commit of a range, such as main..HEAD",
		Commands: Run,
		assign:   into(ParseWord[string], func(s *config.Settings) *string { return &s.Each }),
	},
	{
		Flag: "watch", Key: "watch",
		Help:     "run again each time you save a file",
		Commands: Run,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Watch }),
	},
	{
		Flag: "hot", Key: "hot", Level: TopAndTask,
		Help:     "copy files into the running task as you save them (default for a discovered server or watcher)",
		Commands: Run,
		assign:   into(parseSwitch, func(s *config.Settings) *config.Choice { return &s.Hot }),
	},
	{
		Flag: "no-worktree-isolation", Key: "isolate", Level: TopAndTask, negated: true, byDefault: "true",
		Help:     "run in your checkout; nothing is fetched or saved",
		Commands: Run,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Isolate }),
	},
	{
		Flag: "in-place", Short: "i", Key: "in_place",
		Help:     "short for --no-worktree-isolation",
		Commands: Run,
		assign:   whenTrue(func(s *config.Settings) { s.Isolate = false }),
	},
	{
		Flag: "apply", Key: "apply", Level: TopAndTask,
		Help:     "if the run passes, write its changes into your checkout, ignored files too",
		Commands: Run,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Apply }),
	},
	{
		Flag: "no-auto-commit", Key: "auto_commit", Level: TopAndTask, negated: true, byDefault: "true",
		Help:     "save the result as a patch, not a branch",
		Commands: Run | Resume | Retry | Inspect,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.AutoCommit }),
	},
	{
		Flag: "branch", Value: "PATTERN", Key: "branch", variable: "DEVTASK_BRANCH_PATTERN", Level: TopAndTask,
		Help:     "name of the result's branch (default {kind}/{task}-{id})",
		Commands: Run,
		assign:   into(branchname.Parse, func(s *config.Settings) *string { return &s.Branch }),
	},
	{
		Flag: "on", Value: "RUNNER", Key: "runner", Level: TopAndTask,
		Help:     "run on a runner from the config; local is this machine",
		Commands: Run | Resume | Retry | Verify | Promote | Doctor,
		assign:   into(parseRunner, func(s *config.Settings) *string { return &s.Runner }),
	},
	{
		Flag: "serial", Key: "serial",
		Help:     "run the tasks in one shared worktree, even on a commit",
		Commands: Run,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Serial }),
	},
	{
		Flag: "parallel", Short: "p", Key: "parallel", Level: TopOnly,
		Help:     "run the tasks side by side, each in its own worktree or all in place",
		Commands: Run,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Parallel }),
	},
	{
		Flag: "timeout", Value: "TIME", Key: "timeout", Level: TopAndTask, byDefault: "1h",
		Help:     "time limit for each stage, or none (default 1h; none if interactive, hot or in place)",
		Commands: runsStages,
		assign:   into(ParseTimeout, func(s *config.Settings) *time.Duration { return &s.Timeout }),
	},
	{
		Flag: "grace", Value: "TIME", Key: "grace", Level: TopAndTask, byDefault: "10s",
		Help:     "time a stopped task has to exit before SIGKILL (default 10s)",
		Commands: runsStages | Sweep,
		assign:   into(ParseDuration, func(s *config.Settings) *time.Duration { return &s.Grace }),
	},
	{
		Flag: "jobs", Short: "j", Value: "N", Key: "jobs", Level: TopAndTask,
		byDefault: strconv.Itoa(runtime.NumCPU()),
		Help:      "tasks, and stages of a task, to run at once (default: CPU count); implies --parallel",
		Commands:  runsStages,
		assign:    into(AtLeast(1), func(s *config.Settings) *int { return &s.Jobs }),
	},
	{
		Flag: "fail-fast", Key: "fail_fast", Level: TopOnly,
		Help:     "when one parallel task fails, stop the others",
		Commands: Run,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.FailFast }),
	},
	{
		Flag: "artifact", Value: "GLOB", Key: "artifact",
		Help:     "keep matching files in the run's folder; may be repeated",
		Commands: runsStages,
		assign:   into(parseGlobLines, func(s *config.Settings) *[]string { return &s.Artifacts }),
	},
	{
		Flag: "fresh", Key: "fresh", Level: TopAndTask,
		Help:     "use a new worktree, not a cached one",
		Commands: Run | Resume | Retry | Inspect,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Fresh }),
	},
	{
		Flag: "jail", Key: "jail", Level: TopAndTask,
		Help:     "block writes outside the worktree (Linux Landlock)",
		Commands: runsStages,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Jail }),
	},
	{
		Flag: "no-cache", Key: "no_cache",
		Help:     "run even if the task has already passed on the same inputs",
		Commands: Run,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.NoCache }),
	},
	{
		Flag: "dry-run", Key: "dry_run",
		Help:     "show what would be done, and do nothing",
		Commands: Run | Resume | Retry | Verify,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.DryRun }),
	},
	{
		Key: "pool_size", Level: TopOnly, byDefault: "4",
		assign: into(AtLeast(0), func(s *config.Settings) *int { return &s.PoolSize }),
	},
	{
		Flag: "mirror", Key: "mirror", Level: TopAndTask,
		Help:     "run on a copy of your checkout, with its ignored files, index and file times",
		Commands: Run,
		assign:   into(parseSwitch, func(s *config.Settings) *config.Choice { return &s.Mirror }),
	},
	{
		Flag: "no-mirror", Key: "no_mirror",
		Help:     "run on a clean snapshot of your work, without your ignored files",
		Commands: Run,
		assign:   whenTrue(func(s *config.Settings) { s.Mirror = config.Off }),
	},
	{
		Flag: "mirror-limit", Value: "SIZE", Key: "mirror_limit", Level: TopAndTask, byDefault: "2GiB",
		Help:     "size limit for each ignored file or folder that is copied (default 2GiB)",
		Commands: Run,
		assign:   into(parseSize, func(s *config.Settings) *int64 { return &s.MirrorLimit }),
	},
	{
		Flag: "worktree-dir", Value: "DIR", Key: "worktree_dir", Level: TopAndTask, isPath: true,
		Help:     "folder for worktrees",
		Commands: runsStages | Sweep,
		assign:   into(ParsePath, func(s *config.Settings) *string { return &s.WorktreeDir }),
	},
	{
		Flag: "output-dir", Value: "DIR", Key: "output_dir", Level: TopAndTask, isPath: true,
		Help:     "folder for each run's record, logs and artifacts",
		Commands: runsStages,
		assign:   into(ParsePath, func(s *config.Settings) *string { return &s.OutputDir }),
	},
	{
		Flag: "plain", Key: "plain", Level: TopOnly,
		Help:     "print plain lines, not the full-screen dashboard",
		Commands: Global,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Plain }),
	},
	{
		Flag: "no-notify", Key: "notify", Level: TopOnly, negated: true, byDefault: "true",
		Help:     "no bell and no window title when a run ends or waits",
		Commands: Global,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Notify }),
	},
	{
		Key: "watcher", Level: TopOnly, byDefault: "true",
		assign: into(ParseBool, func(s *config.Settings) *bool { return &s.Watcher }),
	},
	{
		Flag: "no-watcher", Key: "watcher", negated: true,
		Help:     "start no background process to watch a large checkout",
		Commands: Global,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Watcher }),
	},
	{
		Flag: "json", Key: "json", Level: TopOnly,
		Help:     "print JSON, one object per line",
		Commands: Global,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.JSON }),
	},
	{
		Flag: "events", Key: "events",
		Help:     "print the run's events as JSON, one per line",
		Commands: runsStages,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.Events }),
	},
	{
		Flag: "exit-code", Key: "exit_code", Level: TopAndTask,
		Help:     "exit with the failed stage's exit code",
		Commands: Run | Resume | Retry | Inspect | Verify,
		assign:   into(ParseBool, func(s *config.Settings) *bool { return &s.ExitCode }),
	},
	{
		Key: "keep_runs", Level: TopOnly, byDefault: "200",
		assign: into(AtLeast(1), func(s *config.Settings) *int { return &s.KeepRuns }),
	},
}

// into makes an assign from the parser of a value and the field that takes it.
func into[T any](parse func(string) (T, error), field func(*config.Settings) *T) func(*config.Settings, string) error {
	return func(s *config.Settings, value string) (err error) {
		*field(s), err = parse(value)
		return err
	}
}

// whenTrue makes an assign for a flag that is another way to give a setting.
func whenTrue(set func(*config.Settings)) func(*config.Settings, string) error {
	return func(s *config.Settings, value string) error {
		on, err := ParseBool(value)
		if on {
			set(s)
		}
		return err
	}
}
