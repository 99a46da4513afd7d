package cli

import (
	"io/fs"
	"os"
	"strconv"
)

// stdoutIsRedirected reports whether stdout is known not to lead to the log that
// stderr goes to: it is a file, or the caller shares our stderr and not our stdout.
func stdoutIsRedirected(stdout, stderr fs.FileInfo) bool {
	if stdout == nil || os.SameFile(stdout, stderr) {
		return false
	}
	if stdout.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return true
	}
	callers := "/proc/" + strconv.Itoa(os.Getppid()) + "/fd/"
	callersOut, _ := os.Stat(callers + "1")
	callersErr, _ := os.Stat(callers + "2")
	return os.SameFile(stderr, callersErr) && !os.SameFile(stdout, callersOut)
}
