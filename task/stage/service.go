package stage

import (
	"context"
	"fmt"
	"time"

	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/record"
)

const (
	// readyTimeout is how long a service may take unless it is given a timeout.
	readyTimeout  = 2 * time.Minute
	probeInterval = 25 * time.Millisecond
)

// service is a stage that passes once it is ready, and then stays up.
type service struct {
	life     context.Context //nolint:containedctx // the life of the process
	end      context.CancelFunc
	stopping chan struct{}
	over     chan struct{}
}

func newService(ctx context.Context) *service {
	s := &service{stopping: make(chan struct{}), over: make(chan struct{})}
	s.life, s.end = context.WithCancel(ctx)
	return s
}

func (s *service) ended() {
	if s != nil {
		s.end()
		close(s.over)
	}
}

func (s *service) stop() {
	close(s.stopping)
	<-s.over
}

// run reports once when the service is ready or has failed, and again when a
// service that was ready has ended.
func (s *service) run(a *attempt, report chan<- record.Stage) {
	timeout := a.spec.Timeout
	a.spec.Timeout = 0
	check := newProbe(*a.stage.Ready, a.spec.Env)
	fail := func(reason string) {
		a.takeTails()
		a.state.Status = record.Fail
		a.state.Category = record.CategoryStartup
		a.state.Reason = reason
		report <- a.state
	}
	// Another server on the same address must not make this one look ready.
	if check.usesNetwork() && check.answers(s.life) {
		_ = a.log.Close()
		fail("something already answers at " + check.address() + "; stop it, or listen on $DEVTASK_PORT")
		return
	}
	a.connect(check)
	process, err := a.start(s.life)
	if err != nil {
		report <- a.state
		return
	}
	// A command that exits with 0 may have put its server in the background.
	alive := func() bool {
		select {
		case <-process.Done():
			if process.Wait().Status != proc.Pass {
				return false
			}
			return process.GroupAlive() || check.usesNetwork() && check.answers(s.life)
		default:
			return true
		}
	}
	shutDown := func() {
		s.end()
		process.Wait()
		process.StopGroup(s.life)
	}

	ready := s.await(check, timeout, alive)
	a.state.Duration = record.Since(a.state.StartedAt)
	when := "before it was ready"
	if ready {
		a.takeTails()
		a.state.Status = record.Pass
		when = "after it was ready"
		report <- a.state
		select {
		case <-s.stopping:
		case <-process.Done():
			if alive() {
				<-s.stopping
			}
		}
	}
	interrupted := s.life.Err() != nil
	up := alive()
	shutDown()
	switch {
	case ready && (up || interrupted):
		a.takeTails()
		report <- a.state
	case interrupted:
		a.ended(proc.Result{Status: proc.Interrupted, ExitCode: process.Wait().ExitCode})
		report <- a.state
	case up:
		fail("it was not ready within " + text.Duration(timeout) + "; see its log, or raise its timeout")
	default:
		a.state.ExitCode = new(process.Wait().ExitCode)
		fail(fmt.Sprintf("it exited with %d %s", *a.state.ExitCode, when))
	}
}

func (s *service) await(check *probe, timeout time.Duration, alive func() bool) bool {
	ctx := s.life
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	for alive() {
		if check.logged() && check.answers(ctx) {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(probeInterval):
		}
	}
	return false
}
