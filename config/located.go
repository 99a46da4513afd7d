package config

// Located reports whether the error's text starts with a file, a line and a column.
func (e *Error) Located() bool { return e.at.file != "" && e.at.line != 0 }
