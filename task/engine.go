// Package task is devtask's engine as other programs use it. Every command and every
// key of the interface is one of its calls, and it knows nothing of the terminal.
//
// Open an Engine, plan Jobs with it, and Run them. The work is done by the packages
// below internal, and internal/runner/run.go is the life of a run on one screen.
package task

import (
	"context"

	"devtask/config"
	"devtask/task/plan"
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

// BaseOf is the code that a task runs on: what --from takes, or "in place".
func (e *Engine) BaseOf(t config.Task) string { return plan.BaseName(e.Project, t) }
