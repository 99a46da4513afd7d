// Package task is devtask's engine as other programs use it. Every command and every
// key of the interface is one of its calls, and it knows nothing of the terminal.
//
// Open an Engine, plan Jobs with it, and Run them. The work is done by the packages
// below internal, and internal/runner/run.go is the life of a run on one screen.
package task

import (
	"context"
	"os"
	"path/filepath"

	"devtask/config"
	"devtask/internal/jail"
	"devtask/internal/proc"
	"devtask/task/history"
	"devtask/task/internal/fault"
	"devtask/task/internal/live"
	"devtask/task/internal/plan"
	"devtask/task/internal/results"
	"devtask/task/internal/site"
	"devtask/task/internal/worker"
	"devtask/task/record"
)

// A stage in the jail, a detached call and a runner's far end start through a copy of this program,
// whichever that is.
func init() { //nolint:gochecknoinits // it must come before the program's own main
	jail.Enter(os.Args)
	worker.Enter(os.Args)
	live.Own(os.Args, results.ApplyAfterPass)
}

// Options say where and how devtask was called. The zero value is the current folder
// and the program's own environment.
type Options struct {
	// Dir is the folder to start in.
	Dir        string
	ConfigFile string
	// Flags are the settings' flags that were given, by name.
	Flags map[string]string
	// Env holds NAME=value pairs.
	Env proc.Env
	// Procs is for devtask's own command line. Other programs leave it nil.
	Procs *proc.Runner
	// Stdin reaches the stages of a task that runs alone, if it is a pipe or a file.
	Stdin *os.File
	// Lenient turns a broken config into a warning, for the commands that only read
	// or sweep. Such an engine plans nothing: the config may hold a guard.
	Lenient bool
}

func (o Options) withDefaults() site.Options {
	if o.Procs == nil {
		o.Procs = proc.NewRunner()
	}
	if o.Env == nil {
		o.Env = os.Environ()
	}
	if dir, err := filepath.Abs(o.Dir); err == nil {
		o.Dir = dir
	}
	return site.Options{
		Dir: o.Dir, ConfigFile: o.ConfigFile, Flags: o.Flags, Env: o.Env, Procs: o.Procs, Lenient: o.Lenient,
		Input: proc.PipedInput(o.Stdin),
	}
}

// Engine is devtask as seen from one folder at one moment. For a later call,
// Reopen it: the config and HEAD may have changed.
type Engine struct {
	Project *config.Project

	opened site.Site
}

// Open finds the repository and reads the config. It creates nothing.
func Open(ctx context.Context, options Options) (*Engine, error) {
	return engineAt(site.Open(ctx, options.withDefaults()))
}

func engineAt(s *site.Site, err error) (*Engine, error) {
	if err != nil {
		return nil, err
	}
	return &Engine{Project: s.Project, opened: *s}, nil
}

// site has the project that the engine has now, since a program may have set another.
func (e *Engine) site() *site.Site {
	s := e.opened
	s.Project = e.Project
	return &s
}

// Reopen looks at the repository and the config anew.
func (e *Engine) Reopen(ctx context.Context) (*Engine, error) { return engineAt(e.site().Reopen(ctx)) }

// WithFrom is the engine with another base for every task.
func (e *Engine) WithFrom(from config.From) *Engine {
	return &Engine{Project: e.Project, opened: *e.site().WithFrom(from)}
}

// Nested reports whether a stage made this call.
func (e *Engine) Nested() bool { return e.opened.Caller != nil }

// Settings are those in force for the call as a whole.
func (e *Engine) Settings() config.Settings { return e.site().Settings() }

// SettingsOf are those in force for one task.
func (e *Engine) SettingsOf(t config.Task) config.Settings { return e.site().SettingsOf(t) }

// BaseOf is the code that a task runs on: what --from takes, or "in place".
func (e *Engine) BaseOf(t config.Task) string { return plan.BaseInWords(e.site(), t) }

// Root is the top of the user's checkout, or else the project's folder.
func (e *Engine) Root() string { return e.site().Root() }

// Runs lists the history, newest first, and what could not be read of it.
func (e *Engine) Runs() ([]history.Summary, []string) { return e.site().Runs() }

// Load reads a run. One whose owner has died never shows as running.
func (e *Engine) Load(id record.ID) (record.Run, error) { return e.site().Load(id) }

// Find reads the run that an id, its prefix or a name means.
func (e *Engine) Find(word string) (record.Run, error) { return e.site().Find(word) }

// Latest is the run that a command takes when none is named.
func (e *Engine) Latest(usable history.Usable) (site.Latest, error) { return e.site().Latest(usable) }

// Classify gives an error from any call of the engine its code.
func Classify(err error) *record.Problem { return fault.Classify(err, record.CodeInfra) }
