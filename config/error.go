package config

import (
	"fmt"
	"strings"

	"devtask/internal/text"
)

// Error is a mistake in a file, a flag or a variable.
type Error struct {
	Message string
	at      position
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
