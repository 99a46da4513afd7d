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
	at      position
	lack    lack
}

// File is the file that has the mistake, as the message names it. It is empty for a flag or a variable.
func (e *Error) File() string { return e.at.file }

// lack is what was not there, for the errors that a caller can do something about.
type lack int

const (
	unknownTask lack = iota + 1
	absentTask
	missingParam
)

func (l lack) causes(err error) bool {
	mistake, ok := errors.AsType[*Error](err)
	return ok && mistake.lack == l
}

// IsUnknown reports whether an error says that a name is no task.
func IsUnknown(err error) bool { return unknownTask.causes(err) }

// IsAbsent reports whether an error says that another folder has no task of some name.
func IsAbsent(err error) bool { return absentTask.causes(err) }

// LacksParams reports whether an error says that a required parameter was not given.
func LacksParams(err error) bool { return missingParam.causes(err) }

// locate gives a mistake this place, unless it has one.
func (p position) locate(err error) error {
	mistake, ok := errors.AsType[*Error](err)
	if !ok || mistake.at.file != "" {
		return err
	}
	located := *mistake
	located.at = p
	return &located
}

// position is a place in a file, with the text of its line.
type position struct {
	file         string
	line, column int
	source       string
}

func (p position) errorf(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), at: p}
}

func (e *Error) Error() string {
	const widest = 160
	at := e.at
	switch {
	case at.file == "":
		return e.Message
	case at.line == 0:
		return at.file + ": " + e.Message
	}
	headline := fmt.Sprintf("%s:%d:%d: %s", at.file, at.line, at.column, e.Message)
	if at.source == "" || len(at.source) > widest {
		return headline
	}
	gutter := fmt.Sprintf("%4d | ", at.line)
	return headline + "\n" + gutter + text.Safe(strings.ReplaceAll(at.source, "\t", "→")) + "\n" +
		strings.Repeat(" ", len(gutter)+max(0, at.column-1)) + "^"
}

// Located reports whether the error's text starts with a file, a line and a column.
func (e *Error) Located() bool { return e.at.file != "" && e.at.line != 0 }
