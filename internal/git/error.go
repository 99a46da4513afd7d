package git

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"devtask/internal/proc"
)

// Error is a git command that did not succeed.
type Error struct {
	Command string
	proc.Result
	Stderr string
}

func (e *Error) Error() string {
	switch {
	case e.Status == proc.Timeout:
		return "git " + e.Command + " made no progress and was stopped"
	case e.Status == proc.Interrupted:
		return "git " + e.Command + " was interrupted"
	case e.Err != nil:
		return e.Err.Error()
	}
	var reasons []string
	for _, line := range strings.FieldsFunc(e.Stderr, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.HasPrefix(line, "Please make sure") { // the same advice follows every failed fetch
			break
		}
		if !isNoise(line) && len(reasons) < 3 {
			reason := strings.TrimRight(strings.TrimSpace(line), ".")
			reason = strings.TrimPrefix(reason, "fatal: ")
			reasons = append(reasons, strings.TrimPrefix(reason, "error: "))
		}
	}
	if len(reasons) == 0 {
		return fmt.Sprintf("git %s exited with %d", e.Command, e.ExitCode)
	}
	return "git " + e.Command + ": " + strings.Join(reasons, "; ")
}

// isNoise reports whether a line of git's is advice or progress.
func isNoise(line string) bool {
	noise := regexp.MustCompile(`^hint:|% \(\d+/|^(remote: )?(Enumerating objects|Total \d|Delta compression)`)
	return noise.MatchString(line)
}

func (e *Error) Unwrap() error { return e.Err }

// isTransient reports a failure that a retry fixes. Git reads every worktree and ref, and dies on one that
// another run is just removing: its admin directory, or a pin whose commit a concurrent gc has pruned.
func (e *Error) isTransient() bool {
	return strings.Contains(e.Stderr, "worktrees/devtask-") || strings.Contains(e.Stderr, "bad object refs/devtask/")
}

// exitedWithOne reports the exit code with which git answers "no", as in "not an ancestor". A failure has
// another.
func exitedWithOne(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Status == proc.Fail && failure.ExitCode == 1
}

// DiskFull reports whether git failed for want of room.
func (e *Error) DiskFull() bool {
	return strings.Contains(e.Stderr, "No space left on device") || strings.Contains(e.Stderr, "quota exceeded")
}

// AboutOneRef reports whether a change of several refs failed for one of them.
func (e *Error) AboutOneRef() bool { return strings.Contains(e.Stderr, "cannot lock ref") }
