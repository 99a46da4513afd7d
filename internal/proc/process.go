package proc

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

const (
	// flushTimeout is how long the output of a process that was ended may wait
	// for a reader that has stopped reading.
	flushTimeout = 2 * time.Second
	pollInterval = 5 * time.Millisecond
)

// Process is a started process and the leader of its group.
type Process struct {
	runner       *Runner
	spec         Spec
	pid          int
	input        *os.File
	pumps        []*pump
	screens      []*screenPTY
	keys         *Keys
	terminal     *lentTerminal
	stopTracking func()
	// restoreModes undoes changes to a terminal that the process had only as its stdin.
	restoreModes func()

	done   chan struct{}
	result Result
}

// Done is closed when the leader has ended and its output has been delivered. Children that it left in the
// background live on until their Group is stopped.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for Done.
func (p *Process) Wait() Result {
	<-p.done
	return p.result
}

// GroupAlive reports whether the leader, or a child in its group, is running.
func (p *Process) GroupAlive() bool { return groupAlive(p.pid) }

// StopGroup ends the children that an ended leader left in its group.
func (p *Process) StopGroup(ctx context.Context) { p.terminate(ctx, p.done) }

// Close stops reading what the background children of an ended process print.
func (p *Process) Close() {
	<-p.done
	p.stopTracking()
	p.closeStreams()
	p.runner.mu.Lock()
	defer p.runner.mu.Unlock()
	delete(p.runner.live, p.pid)
}

func (p *Process) closeStreams() {
	if p.input != nil {
		_ = p.input.Close()
	}
	for _, pump := range p.pumps {
		pump.close()
	}
}

func (p *Process) supervise(ctx context.Context) {
	defer close(p.done)
	exited := make(chan struct{})
	drained := make(chan struct{})
	var state syscall.WaitStatus
	go func() {
		state = p.reap()
		p.terminal.reclaim()
		p.restoreModes()
		close(exited)
		for _, pump := range p.pumps {
			pump.leaderExited()
		}
		for _, pump := range p.pumps {
			<-pump.drained
		}
		close(drained)
	}()

	cut := p.watch(ctx, drained)
	if cut != "" {
		p.terminate(ctx, exited)
		select {
		case <-drained:
		case <-time.After(flushTimeout):
		}
	}
	select {
	case <-exited:
		p.result = resultOf(state)
	default: // stuck in the kernel, beyond SIGKILL
		p.result = Result{ExitCode: 128 + int(syscall.SIGKILL), Signal: syscall.SIGKILL}
	}
	// A process that ends with 0 after our signal still did not do its work.
	if cut != "" {
		p.result.Status = cut
	}
}

// watch waits for the end, and returns a status if the process must be cut short.
func (p *Process) watch(ctx context.Context, drained <-chan struct{}) Status {
	started := time.Now()
	pausedBefore := p.runner.pausedFor()
	for {
		left, limited := p.timeLeft(started, p.runner.pausedFor()-pausedBefore)
		var due <-chan time.Time
		if limited {
			if left <= 0 {
				return Timeout
			}
			due = time.After(left)
		}
		select {
		case <-drained:
			return ""
		case <-ctx.Done():
			return Interrupted
		case <-due:
		}
	}
}

func (p *Process) timeLeft(started time.Time, paused time.Duration) (left time.Duration, limited bool) {
	if p.spec.Timeout > 0 {
		left = p.spec.Timeout + paused - time.Since(started)
		limited = true
	}
	if p.spec.Stall > 0 {
		silent := time.Since(started)
		for _, pump := range p.pumps {
			silent = min(silent, pump.silence())
		}
		if quiet := p.spec.Stall + paused - silent; !limited || quiet < left {
			left = quiet
			limited = true
		}
	}
	return left, limited
}

// terminate sends SIGTERM or SIGINT to the Unix process group, and SIGKILL after the grace period.
func (p *Process) terminate(ctx context.Context, exited <-chan struct{}) {
	first := syscall.SIGTERM
	if SignalOf(ctx) == syscall.SIGINT {
		first = syscall.SIGINT
	}
	_ = syscall.Kill(-p.pid, first)
	_ = syscall.Kill(-p.pid, syscall.SIGCONT)
	grace := time.Now().Add(p.spec.Grace)
	select {
	case <-exited:
		// Shells make their background children ignore SIGINT.
		_ = syscall.Kill(-p.pid, syscall.SIGTERM)
		await(func() bool { return !groupAlive(p.pid) }, time.Until(grace), p.spec.Hurry)
	case <-time.After(p.spec.Grace):
	case <-p.spec.Hurry:
	}
	_ = syscall.Kill(-p.pid, syscall.SIGKILL)
}

// await polls until done reports true, and returns false if it gave up first.
func await(done func() bool, timeout time.Duration, hurry <-chan struct{}) bool {
	deadline := time.After(timeout)
	for !done() {
		select {
		case <-deadline:
			return false
		case <-hurry:
			return false
		case <-time.After(pollInterval):
		}
	}
	return true
}

func (p *Process) reap() syscall.WaitStatus {
	options := 0
	if p.terminal != nil {
		options = syscall.WUNTRACED
	}
	for {
		var state syscall.WaitStatus
		_, err := syscall.Wait4(p.pid, &state, options, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return syscall.WaitStatus(syscall.SIGKILL) // unknown must not read as success
		case state.Stopped():
			// Ctrl-Z reached the foreground job alone: follow it.
			p.terminal.reclaimDuring(p.pid, p.runner.Suspend)
		default:
			return state
		}
	}
}

func resultOf(state syscall.WaitStatus) Result {
	switch {
	case state.Signaled():
		return Result{Status: Fail, ExitCode: 128 + int(state.Signal()), Signal: state.Signal()}
	case state.ExitStatus() != 0:
		return Result{Status: Fail, ExitCode: state.ExitStatus()}
	default:
		return Result{Status: Pass}
	}
}
