// Package task is devtask's engine, as the commands and other programs use it. It knows nothing of
// the terminal.
//
// Open an Engine, Plan jobs with it, and Run them; task/run/run.go has the life of a run. The methods
// that act on a result load the run, and pass it down to preserve/apply, preserve/promote or task/diff.
package task

import (
	"context"

	"devtask/task/project"
)

// Options say where and how devtask was called.
type Options = project.Options

// Engine acts on a project as it was when it was opened. For a later call, Reopen it: the
// config and HEAD may have changed.
type Engine struct{ *project.Project }

// Open finds the repository and reads the config. It creates nothing.
func Open(ctx context.Context, options Options) (*Engine, error) {
	return engineFor(project.Open(ctx, options))
}

func engineFor(proj *project.Project, err error) (*Engine, error) {
	if err != nil {
		return nil, err
	}
	return &Engine{proj}, nil
}

// Reopen looks at the repository and the config anew.
func (e *Engine) Reopen(ctx context.Context) (*Engine, error) {
	return engineFor(e.Project.Reopen(ctx))
}

// With is the engine with more flags laid over the call's, by their names. An empty value
// takes a flag away.
func (e *Engine) With(flags map[string]string) (*Engine, error) {
	return engineFor(e.Project.With(flags))
}
