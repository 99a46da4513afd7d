package config

import (
	"errors"
	"fmt"
	"strings"

	"devtask/internal/text"
)

// Error is a mistake in a file, a flag or a variable.
type Error struct {
	Message string
	At      Position
	// Kind is nil, or one of the errors below.
	Kind error
}

// Errorf makes an Error that has no position.
func Errorf(format string, args ...any) *Error { return Position{}.Errorf(format, args...) }

// File is the file that has the mistake, as the message names it. It is empty for a flag or a variable.
func (e *Error) File() string { return e.At.File }

// Unwrap lets errors.Is find the Kind.
func (e *Error) Unwrap() error { return e.Kind }

// The kinds of Error that callers tell apart.
var (
	ErrUnknownTask  = errors.New("no task has this name")
	ErrNotInDir     = errors.New("the directory has no task of this name")
	ErrMissingParam = errors.New("a required parameter was not given")
)

// Locate gives an Error this position, unless it already has one.
func (p Position) Locate(err error) error {
	mistake, ok := errors.AsType[*Error](err)
	if !ok || mistake.At.File != "" {
		return err
	}
	located := *mistake
	located.At = p
	return &located
}

// Position is a place in a file, with the text of its line.
type Position struct {
	File         string
	Line, Column int
	Source       string
}

// Errorf makes an Error at this position.
func (p Position) Errorf(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), At: p}
}

func (e *Error) Error() string {
	const widest = 160
	at := e.At
	switch {
	case at.File == "":
		return e.Message
	case at.Line == 0:
		return at.File + ": " + e.Message
	}
	headline := fmt.Sprintf("%s:%d:%d: %s", at.File, at.Line, at.Column, e.Message)
	if at.Source == "" || len(at.Source) > widest {
		return headline
	}
	gutter := fmt.Sprintf("%4d | ", at.Line)
	return headline + "\n" + gutter + text.Safe(strings.ReplaceAll(at.Source, "\t", "→")) + "\n" +
		strings.Repeat(" ", len(gutter)+max(0, at.Column-1)) + "^"
}

// Located reports whether the error's text starts with a file, a line and a column.
func (e *Error) Located() bool { return e.At.File != "" && e.At.Line != 0 }
