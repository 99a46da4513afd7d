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

// Failure is a runner that could not be started.
type Failure struct {
	// What goes on from the runner's name, and Mend is the next step.
	Runner, What, Mend string
	// IsLate is set if it may only be busy.
	IsLate bool
}

func refusal(what, mend string) *Failure { return &Failure{What: what, Mend: mend} }

func (f *Failure) Error() string { return fmt.Sprintf("runner %s %s. %s", f.Runner, f.What, f.Mend) }

// Unwrap gives it its code.
func (f *Failure) Unwrap() error { return record.CodeRunnerFailed.Errorf("%s", f.Error()) }

// explain turns the error of a link that did not start into a Failure.
func (l *Link) explain(e engine, err error) error {
	said := l.said.String()
	if e.explain != nil && errors.Is(err, ErrCut) {
		err = cmp.Or(e.explain(said), err)
	}
	failure, isKnown := errors.AsType[*Failure](err)
	switch {
	case isKnown:
	case errors.Is(err, exec.ErrNotFound):
		tool, _, _ := strings.Cut(err.Error(), ":")
		tool = strings.Replace(tool, "docker", "docker or podman", 1)
		failure = refusal("needs "+tool+", which was not found", "Install it, or add it to PATH")
	case errors.Is(err, ErrCut):
		failure = l.unreachable(cmp.Or(gist(said), "its command ended without a word"))
	default:
		failure = l.unreachable(err.Error())
	}
	failure.Runner = l.runner.Name
	return failure
}

func (l *Link) unreachable(why string) *Failure {
	mend := "Make its tool work by hand, without a prompt"
	if l.runner.Engine == config.EngineSSH {
		mend = "This must work without a prompt: ssh " + text.Safe(text.Quote(l.runner.Words...)) + " true"
	}
	return refusal("cannot be reached: "+why, mend)
}
