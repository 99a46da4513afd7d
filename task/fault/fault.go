// Package fault gives every error its code, and so its exit code.
package fault

import (
	"errors"

	"devtask/config"
	"devtask/sync"
	"devtask/task/record"
	"devtask/worktree"
)

// Classify uses otherwise for an error whose type says nothing.
func Classify(err error, otherwise record.Code) *record.Problem {
	if problem, ok := errors.AsType[*record.Problem](err); ok {
		return problem
	}
	code := otherwise
	switch input, isInput := errors.AsType[*worktree.InputError](err); {
	case isInput:
		code = record.Code(input.Fault)
	case errors.As(err, new(*config.Error)):
		code = record.CodeConfig
	case errors.As(err, new(*sync.UnknownError)):
		code = record.CodeUsage
	case errors.Is(err, sync.ErrFetch):
		code = record.CodeFetchFailed
	}
	return code.Errorf("%v", err)
}
