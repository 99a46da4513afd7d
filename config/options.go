package config

import (
	"cmp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"devtask/preserve/branchname"
)

// reach is where in a file a setting may stand.
type reach int

const (
	noFile reach = iota
	topOnly
	topAndTask
)

// Option is one setting with all the ways to give it.
type Option struct {
	// Flag is empty for a setting that is only a key and a variable.
	Flag, Short string
	// Value names the flag's argument; a switch has none.
	Value string
	Help  string

	key string
	// variable is set where the one that the flag's name gives has another meaning.
	variable string
	reach    reach
	// fallback is the default as a user would write it; empty leaves the zero value.
	fallback string
	// negated is set when the flag turns the key off.
	negated bool
	isPath  bool
	// assign parses a value strictly, and stores it.
	assign func(*Settings, string) error
}

// Options lists every setting.
func Options() []Option { return slices.Clone(options()) }

var options = sync.OnceValue(func() []Option {
	return slices.Concat(baseOptions(), runOptions(), mirrorOptions(), outputOptions())
})

func baseOptions() []Option {
	return []Option{
		{
			Flag: "from", Value: "BASE", key: "from", reach: topAndTask, fallback: string(FromUpstream),
			Help:   "code to run on: upstream, work, staged or a revision (default: see devtask list)",
			assign: into(parseWord[From], func(s *Settings) *From { return &s.From }),
		},
		{
			Flag: "target", Value: "BRANCH", key: "target", reach: topAndTask,
			Help:   "branch that upstream means (default: the remote's own default)",
			assign: into(parseBranch, func(s *Settings) *string { return &s.Target }),
		},
		{
			Flag: "remote", Value: "NAME", key: "remote", reach: topAndTask,
			Help:   "remote to fetch from (default: origin)",
			assign: into(parseWord[string], func(s *Settings) *string { return &s.Remote }),
		},
		{
			Flag: "sync", Value: "MODE", key: "sync", reach: topAndTask, fallback: string(SyncFetch),
			Help:   "fetch (default), strict, none, or pull (in place only)",
			assign: into(parseSync, func(s *Settings) *Sync { return &s.Sync }),
		},
		{
			Flag: "each", Value: "RANGE", key: "each",
			Help:   "run on every commit of a range, such as main..HEAD",
			assign: into(parseWord[string], func(s *Settings) *string { return &s.Each }),
		},
		{
			Flag: "watch", key: "watch",
			Help:   "run again on a new snapshot after each save",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Watch }),
		},
	}
}

func runOptions() []Option {
	return []Option{
		{
			Flag: "no-worktree-isolation", key: "isolate", reach: topAndTask, negated: true, fallback: "true",
			Help:   "run in your checkout; nothing is fetched or saved",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Isolate }),
		},
		{
			Flag: "in-place", Short: "i", key: "in_place",
			Help:   "short for --no-worktree-isolation",
			assign: whenTrue(func(s *Settings) { s.Isolate = false }),
		},
		{
			Flag: "apply", key: "apply", reach: topAndTask,
			Help:   "after a pass, write its result and its outputs into your checkout",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Apply }),
		},
		{
			Flag: "no-auto-commit", key: "auto_commit", reach: topAndTask, negated: true, fallback: "true",
			Help:   "keep a patch, make no branch",
			assign: into(parseBool, func(s *Settings) *bool { return &s.AutoCommit }),
		},
		{
			Flag: "branch", Value: "PATTERN", key: "branch", variable: "DEVTASK_BRANCH_PATTERN", reach: topAndTask,
			Help:   "name of the result's branch (default {kind}/{task}-{id})",
			assign: into(branchname.Parse, func(s *Settings) *string { return &s.Branch }),
		},
		{
			Flag: "on", Value: "RUNNER", key: "runner", reach: topAndTask,
			Help:   "run on one of the config's runners; local is this machine",
			assign: into(parseRunner, func(s *Settings) *string { return &s.Runner }),
		},
		{
			Flag: "serial", key: "serial",
			Help:   "run the tasks in one worktree, also on a commit",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Serial }),
		},
		{
			Flag: "parallel", Short: "p", key: "parallel", reach: topOnly,
			Help:   "run the tasks side by side, each in its own worktree",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Parallel }),
		},
		{
			Flag: "timeout", Value: "TIME", key: "timeout", reach: topAndTask, fallback: "1h",
			Help:   "limit for each stage, or none (default 1h; none if interactive or in place)",
			assign: into(parseTimeout, func(s *Settings) *time.Duration { return &s.Timeout }),
		},
		{
			Flag: "grace", Value: "TIME", key: "grace", reach: topAndTask, fallback: "10s",
			Help:   "wait between the polite signal and SIGKILL (default 10s)",
			assign: into(parseDuration, func(s *Settings) *time.Duration { return &s.Grace }),
		},
		{
			Flag: "jobs", Short: "j", Value: "N", key: "jobs", reach: topAndTask,
			fallback: strconv.Itoa(runtime.NumCPU()),
			Help:     "tasks, and stages of a task, to run at once (default: CPU count); implies --parallel",
			assign:   into(atLeast(1), func(s *Settings) *int { return &s.Jobs }),
		},
		{
			Flag: "fail-fast", key: "fail_fast", reach: topOnly,
			Help:   "stop the tasks that run beside one that fails",
			assign: into(parseBool, func(s *Settings) *bool { return &s.FailFast }),
		},
		{
			Flag: "artifact", Value: "GLOB", key: "artifact",
			Help:   "keep matching files in the run's folder; may be repeated",
			assign: into(parseGlobLines, func(s *Settings) *[]string { return &s.Artifacts }),
		},
		{
			Flag: "fresh", key: "fresh", reach: topAndTask,
			Help:   "start from a new worktree, or a new mirror",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Fresh }),
		},
		{
			Flag: "jail", key: "jail", reach: topAndTask,
			Help:   "have the kernel refuse writes outside the worktree",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Jail }),
		},
		{
			Flag: "no-cache", key: "no_cache",
			Help:   "ignore remembered passes",
			assign: into(parseBool, func(s *Settings) *bool { return &s.NoCache }),
		},
		{
			Flag: "dry-run", key: "dry_run",
			Help:   "show what would be done, and do nothing",
			assign: into(parseBool, func(s *Settings) *bool { return &s.DryRun }),
		},
		{
			key: "pool_size", reach: topOnly, fallback: "4",
			assign: into(atLeast(0), func(s *Settings) *int { return &s.PoolSize }),
		},
	}
}

func mirrorOptions() []Option {
	return []Option{
		{
			Flag: "mirror", key: "mirror", reach: topAndTask,
			Help:   "run on your work, with your ignored files, index and file times",
			assign: into(parseSwitch, func(s *Settings) *Choice { return &s.Mirror }),
		},
		{
			Flag: "no-mirror", key: "no_mirror",
			Help:   "run on a clean snapshot of your work, without your ignored files",
			assign: whenTrue(func(s *Settings) { s.Mirror = Off }),
		},
		{
			Flag: "mirror-limit", Value: "SIZE", key: "mirror_limit", reach: topAndTask, fallback: "2GiB",
			Help:   "the most to copy of one ignored file or folder (default 2GiB)",
			assign: into(parseSize, func(s *Settings) *int64 { return &s.MirrorLimit }),
		},
	}
}

func outputOptions() []Option {
	return []Option{
		{
			Flag: "worktree-dir", Value: "DIR", key: "worktree_dir", reach: topAndTask, isPath: true,
			Help:   "where worktrees go",
			assign: into(parsePath, func(s *Settings) *string { return &s.WorktreeDir }),
		},
		{
			Flag: "output-dir", Value: "DIR", key: "output_dir", reach: topAndTask, isPath: true,
			Help:   "where run folders go",
			assign: into(parsePath, func(s *Settings) *string { return &s.OutputDir }),
		},
		{
			Flag: "plain", key: "plain", reach: topOnly,
			Help:   "no full-screen interface",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Plain }),
		},
		{
			Flag: "no-notify", key: "notify", reach: topOnly, negated: true, fallback: "true",
			Help:   "no bell and no window title when a run ends or waits",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Notify }),
		},
		{
			Flag: "json", key: "json", reach: topOnly,
			Help:   "report as JSON, one record a line",
			assign: into(parseBool, func(s *Settings) *bool { return &s.JSON }),
		},
		{
			Flag: "events", key: "events",
			Help:   "report as JSON, one event a line",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Events }),
		},
		{
			Flag: "exit-code", key: "exit_code", reach: topAndTask,
			Help:   "exit with the failed stage's own code",
			assign: into(parseBool, func(s *Settings) *bool { return &s.ExitCode }),
		},
		{
			key: "keep_runs", reach: topOnly, fallback: "200",
			assign: into(atLeast(1), func(s *Settings) *int { return &s.KeepRuns }),
		},
	}
}

// into makes an assign from the parser of a value and the field that takes it.
func into[T any](parse func(string) (T, error), field func(*Settings) *T) func(*Settings, string) error {
	return func(s *Settings, value string) (err error) {
		*field(s), err = parse(value)
		return err
	}
}

// whenTrue makes an assign for a flag that is another way to give a setting.
func whenTrue(set func(*Settings)) func(*Settings, string) error {
	return func(s *Settings, value string) error {
		on, err := parseBool(value)
		if on {
			set(s)
		}
		return err
	}
}

// Variable is the environment variable of the setting.
func (o Option) Variable() string {
	return cmp.Or(o.variable, "DEVTASK_"+strings.ToUpper(strings.ReplaceAll(cmp.Or(o.Flag, o.key), "-", "_")))
}
