// Package config reads what the user has asked for: the settings from flags,
// variables and files, and the tasks of devtask.yaml. Everything is checked
// here, before anything is fetched or created.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/viper"

	"devtask/internal/proc"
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

// Settings are the values in force for one task.
type Settings struct {
	Isolate, AutoCommit    bool
	From                   From
	Target, Remote         string
	Sync                   Sync
	WorktreeDir, OutputDir string
	// Timeout is zero for none.
	Timeout, Grace time.Duration
	// TimeoutForced is set by a flag or variable, which outranks a stage's own key.
	TimeoutForced      bool
	Jobs               int
	Artifacts          []string
	KeepRuns, PoolSize int
	Each               string

	FailFast, Fresh, Jail, Watch, NoCache bool
	Plain, JSON, Events, ExitCode, DryRun bool
}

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

	key      string
	reach    reach
	fallback string
	// negated is set when the flag turns the key off.
	negated bool
	isPath  bool
	assign  func(*Settings, string) error
}

// Options lists every setting.
func Options() []Option {
	return slices.Concat(baseOptions(), runOptions(), outputOptions())
}

func baseOptions() []Option {
	return []Option{
		{Flag: "from", Value: "BASE", Help: "code to run on: upstream (default), work, staged or a revision", key: "from", reach: topAndTask,
			fallback: string(FromUpstream), assign: into(parseWord[From], func(s *Settings) *From { return &s.From })},
		{Flag: "target", Value: "BRANCH", Help: "branch that upstream means (default: the remote's own default)", key: "target", reach: topAndTask,
			assign: into(parseBranch, func(s *Settings) *string { return &s.Target })},
		{Flag: "remote", Value: "NAME", Help: "remote to fetch from (default: origin)", key: "remote", reach: topAndTask,
			assign: into(parseWord[string], func(s *Settings) *string { return &s.Remote })},
		{Flag: "sync", Value: "MODE", Help: "fetch (default), strict, none, or pull (in place only)", key: "sync", reach: topAndTask,
			fallback: string(SyncFetch), assign: into(parseSync, func(s *Settings) *Sync { return &s.Sync })},
		{Flag: "each", Value: "RANGE", Help: "run on every commit of a range, such as main..HEAD", key: "each",
			assign: into(parseWord[string], func(s *Settings) *string { return &s.Each })},
		{Flag: "watch", Help: "run again on a new snapshot after each save", key: "watch",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Watch })},
	}
}

func runOptions() []Option {
	return []Option{
		{Flag: "no-worktree-isolation", Help: "run in your checkout; nothing is fetched or saved", key: "isolate", reach: topAndTask, negated: true,
			fallback: "true", assign: into(parseBool, func(s *Settings) *bool { return &s.Isolate })},
		{Flag: "no-auto-commit", Help: "keep a patch, make no branch", key: "auto_commit", reach: topAndTask, negated: true,
			fallback: "true", assign: into(parseBool, func(s *Settings) *bool { return &s.AutoCommit })},
		{Flag: "timeout", Value: "TIME", Help: "limit for each stage, or none (default 1h)", key: "timeout", reach: topAndTask,
			fallback: "1h", assign: into(parseTimeout, func(s *Settings) *time.Duration { return &s.Timeout })},
		{Flag: "grace", Value: "TIME", Help: "wait between the polite signal and SIGKILL (default 10s)", key: "grace", reach: topAndTask,
			fallback: "10s", assign: into(parseDuration, func(s *Settings) *time.Duration { return &s.Grace })},
		{Flag: "jobs", Short: "j", Value: "N", Help: "tasks, and stages of a task, to run at once (default: CPU count)", key: "jobs", reach: topAndTask,
			fallback: fmt.Sprint(runtime.NumCPU()), assign: into(atLeast(1), func(s *Settings) *int { return &s.Jobs })},
		{Flag: "fail-fast", Help: "stop the other tasks at the first failure", key: "fail_fast", reach: topOnly,
			assign: into(parseBool, func(s *Settings) *bool { return &s.FailFast })},
		{Flag: "artifact", Value: "GLOB", Help: "keep matching files in the run's folder; may be repeated", key: "artifact",
			assign: into(parseGlobLines, func(s *Settings) *[]string { return &s.Artifacts })},
		{Flag: "fresh", Help: "adopt no parked worktree, and park none", key: "fresh", reach: topAndTask,
			assign: into(parseBool, func(s *Settings) *bool { return &s.Fresh })},
		{Flag: "jail", Help: "have the kernel refuse writes outside the worktree", key: "jail", reach: topAndTask,
			assign: into(parseBool, func(s *Settings) *bool { return &s.Jail })},
		{Flag: "no-cache", Help: "ignore remembered passes", key: "no_cache",
			assign: into(parseBool, func(s *Settings) *bool { return &s.NoCache })},
		{Flag: "dry-run", Help: "show what would be done, and do nothing", key: "dry_run",
			assign: into(parseBool, func(s *Settings) *bool { return &s.DryRun })},
		{key: "pool_size", reach: topOnly, fallback: "4", assign: into(atLeast(0), func(s *Settings) *int { return &s.PoolSize })},
	}
}

func outputOptions() []Option {
	return []Option{
		{Flag: "worktree-dir", Value: "DIR", Help: "where worktrees go", key: "worktree_dir", reach: topAndTask, isPath: true,
			assign: into(parsePath, func(s *Settings) *string { return &s.WorktreeDir })},
		{Flag: "output-dir", Value: "DIR", Help: "where run folders go", key: "output_dir", reach: topAndTask, isPath: true,
			assign: into(parsePath, func(s *Settings) *string { return &s.OutputDir })},
		{Flag: "plain", Help: "no full-screen interface", key: "plain", reach: topOnly,
			assign: into(parseBool, func(s *Settings) *bool { return &s.Plain })},
		{Flag: "json", Help: "report as JSON, one record a line", key: "json", reach: topOnly,
			assign: into(parseBool, func(s *Settings) *bool { return &s.JSON })},
		{Flag: "events", Help: "report as JSON, one event a line", key: "events",
			assign: into(parseBool, func(s *Settings) *bool { return &s.Events })},
		{Flag: "exit-code", Help: "exit with the failed stage's own code", key: "exit_code", reach: topAndTask,
			assign: into(parseBool, func(s *Settings) *bool { return &s.ExitCode })},
		{key: "keep_runs", reach: topOnly, fallback: "200", assign: into(atLeast(1), func(s *Settings) *int { return &s.KeepRuns })},
	}
}

func into[T any](parse func(string) (T, error), field func(*Settings) *T) func(*Settings, string) error {
	return func(s *Settings, value string) (err error) {
		*field(s), err = parse(value)
		return err
	}
}

// Variable is the environment variable of the setting.
func (o Option) Variable() string {
	return "DEVTASK_" + strings.ToUpper(strings.ReplaceAll(cmp.Or(o.Flag, o.key), "-", "_"))
}

// layer is the checked settings of one source, by key.
type layer map[string]string

// set checks a value. A relative path starts at dir.
func (l layer) set(o Option, value, dir, home string) error {
	if err := o.assign(new(Settings), value); err != nil {
		return err
	}
	if o.isPath {
		value = absolute(value, dir, home)
	}
	l[o.key] = value
	return nil
}

func absolute(path, dir, home string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok && home != "" {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Overrides are the settings given by flags and variables.
type Overrides struct{ values layer }

// NewOverrides checks the flags that were given, by name, and the variables.
func NewOverrides(flags map[string]string, env proc.Env, dir string) (Overrides, error) {
	values := layer{}
	for _, o := range Options() {
		value, given := flags[o.Flag]
		origin := "--" + o.Flag
		if !given {
			origin = o.Variable()
			if value = strings.TrimSpace(env.Get(origin)); value == "" {
				continue
			}
		}
		if on, err := parseBool(value); o.negated && err == nil {
			value = fmt.Sprint(!on)
		}
		if err := values.set(o, value, dir, env.Get("HOME")); err != nil {
			return Overrides{}, &Error{Message: origin + ": " + err.Error()}
		}
	}
	return Overrides{values}, nil
}

// WithFrom overrides the base too.
func (o Overrides) WithFrom(from From) Overrides {
	values := layer{}
	maps.Copy(values, o.values)
	values["from"] = string(from)
	return Overrides{values}
}

// From is the base that was asked for, if any.
func (o Overrides) From() From { return From(o.values["from"]) }

// resolve stacks the layers, of which the last wins. Viper's own conversions
// read "yes" as false and "abc" as 0, so values stay strings until assigned.
func resolve(layers ...layer) Settings {
	v := viper.New()
	options := Options()
	for _, o := range options {
		v.SetDefault(o.key, o.fallback)
	}
	for _, l := range layers {
		for key, value := range l {
			v.Set(key, value)
		}
	}
	var s Settings
	for _, o := range options {
		if value := v.GetString(o.key); value != "" {
			_ = o.assign(&s, value) // layer.set has checked it
		}
	}
	return s
}

// Check refuses settings that contradict each other.
func (s Settings) Check() error {
	var err error
	switch {
	case s.Sync == SyncPull && s.Isolate:
		err = errors.New("sync pull would move your branch, so it needs --no-worktree-isolation; an isolated run fetches")
	case s.Jail && !s.Isolate:
		err = errors.New("the jail confines a task to its worktree, so it cannot run in place; drop one of the two")
	case s.Each != "" && (s.Watch || !s.Isolate):
		err = errors.New("--each checks out every commit, so it goes with neither --watch nor --no-worktree-isolation")
	case s.Watch && !s.Isolate:
		err = errors.New("--watch runs on snapshots, so it cannot run in place; drop --no-worktree-isolation")
	case s.JSON && s.Events:
		err = errors.New("--json and --events both write to stdout; choose one")
	default:
		return nil
	}
	return &Error{Message: err.Error()}
}
