package record

import (
	"errors"

	"devtask/config"
	"devtask/sync"
	"devtask/worktree"
)

// Classify gives an error its code, and so its exit code. It uses otherwise if the error's type implies none.
func Classify(err error, otherwise Code) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	code := otherwise
	switch input, isInput := errors.AsType[*worktree.InputError](err); {
	case isInput:
		code = Code(input.Fault)
	case errors.As(err, new(*config.Error)):
		code = CodeConfig
	case errors.As(err, new(*sync.UnknownError)):
		code = CodeUsage
	case errors.Is(err, sync.ErrFetch):
		code = CodeFetchFailed
	}
	return code.Errorf("%v", err)
}
