package remote

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task/record"
)

// Failure is the error of a runner that could not be started.
type Failure struct {
	// What completes a sentence that begins with the runner's name. Fix says what to do.
	Runner, What, Fix string
	// IsLate is set if the runner may only be busy.
	IsLate bool
}

func newFailure(what, fix string) *Failure { return &Failure{What: what, Fix: fix} }

func (f *Failure) Error() string { return fmt.Sprintf("runner %s %s. %s", f.Runner, f.What, f.Fix) }

// Unwrap returns the problem that sets the exit code.
func (f *Failure) Unwrap() error { return record.CodeRunnerFailed.Errorf("%s", f.Error()) }

// explain turns the error of a connection that did not start into a Failure.
func (c *Conn) explain(e engine, err error) error {
	stderr := c.stderr.String()
	if e.explain != nil && errors.Is(err, ErrConnectionLost) {
		err = cmp.Or(e.explain(stderr), err)
	}
	failure, isKnown := errors.AsType[*Failure](err)
	switch {
	case isKnown:
	case errors.Is(err, exec.ErrNotFound):
		tool, _, _ := strings.Cut(err.Error(), ":")
		tool = strings.Replace(tool, "docker", "docker or podman", 1)
		failure = newFailure("needs "+tool+", which was not found", "Install it, or add it to PATH")
	case errors.Is(err, ErrConnectionLost):
		failure = c.unreachable(cmp.Or(lastLines(stderr), "its command ended without a word"))
	default:
		failure = c.unreachable(err.Error())
	}
	failure.Runner = c.runner.Name
	return failure
}

func (c *Conn) unreachable(why string) *Failure {
	fix := "Make its tool work by hand, without a prompt"
	if c.runner.Engine == config.EngineSSH {
		fix = "This must work without a prompt: ssh " + text.Safe(text.Quote(c.runner.Words...)) + " true"
	}
	return newFailure("cannot be reached: "+why, fix)
}
