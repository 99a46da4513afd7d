// Package proc starts every process that devtask runs, git included. Each gets a Unix process group of its own
// and a time limit, and is stopped by SIGTERM or SIGINT, followed by SIGKILL. Runner.Start is the entry point.
package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Spec says what to run and within which bounds.
type Spec struct {
	Argv []string
	Dir  string
	Env  Env

	// Stdin is empty when nil. An *os.File is handed over as it is.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// PTY gives the process a terminal of its own; both streams go to Stdout.
	PTY *Size
	// Typed also makes that PTY its stdin and its controlling terminal; see Process.Keys.
	Typed bool
	// Screens are where the streams are shown, if on a terminal.
	Screens Screens
	// Terminal makes the process the foreground job of this terminal. A nil
	// Stdout or Stderr is then the terminal itself.
	Terminal *os.File

	Timeout time.Duration // zero for none
	Stall   time.Duration // the longest silence; zero for any
	Grace   time.Duration // from the first signal to SIGKILL
	Hurry   <-chan struct{}

	// Group marks the process and all its descendants. A process without one
	// is a helper, which must not outlive devtask.
	Group Group
}

// Size is a terminal's size in cells.
type Size struct{ Columns, Rows int }

// Status is how a process ended.
type Status string

// The ways in which a process ends.
const (
	Pass        Status = "pass"
	Fail        Status = "fail"
	Timeout     Status = "timeout"
	Error       Status = "error"
	Interrupted Status = "interrupted"
)

// Result is the outcome of a process.
type Result struct {
	Status Status
	// ExitCode is 128+n after signal n, as in a shell.
	ExitCode int
	Signal   syscall.Signal
	Err      error // why it did not start
}

// Interrupt is the cause of a context that was cancelled by a signal.
type Interrupt struct{ Signal syscall.Signal }

func (i Interrupt) Error() string { return "interrupted: " + i.Signal.String() }

// SignalOf returns the signal that cancelled ctx, or zero.
func SignalOf(ctx context.Context) syscall.Signal {
	interrupt, _ := errors.AsType[Interrupt](context.Cause(ctx))
	return interrupt.Signal
}

// stopTimeout is how long Ctrl-Z waits for a process that is busy in the kernel.
const stopTimeout = 500 * time.Millisecond

// Runner knows the live processes, so that Ctrl-Z can stop them all.
type Runner struct {
	mu   sync.Mutex
	live map[int]struct{}
	// sessions are those of the commands of runs, also of the ones that have ended.
	sessions map[int]bool
	paused   time.Duration
	// listeners are called when a pause starts and when it ends.
	listeners map[*func(paused bool)]struct{}
}

// NewRunner returns a runner with no processes.
func NewRunner() *Runner {
	return &Runner{live: map[int]struct{}{}, sessions: map[int]bool{}, listeners: map[*func(bool)]struct{}{}}
}

// Run starts a process, waits for it, and stops reading its output.
func (r *Runner) Run(ctx context.Context, spec Spec) Result {
	p, err := r.Start(ctx, spec)
	if err != nil {
		if ctx.Err() != nil {
			return Result{Status: Interrupted, Err: err}
		}
		return Result{Status: Error, Err: err}
	}
	defer p.Close()
	return p.Wait()
}

// Suspend stops every process and then devtask itself, and returns after `fg`.
// The time in between counts towards no timeout.
func (r *Runner) Suspend() {
	r.PauseWhile(func() {
		resumed := make(chan os.Signal, 1)
		signal.Notify(resumed, syscall.SIGCONT)
		defer signal.Stop(resumed)
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		<-resumed
	})
}

// PauseWhile stops every process, but not devtask itself, until wait returns.
func (r *Runner) PauseWhile(wait func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tell := func(paused bool, s syscall.Signal) {
		for group := range r.live {
			_ = syscall.Kill(-group, s)
		}
		for listener := range r.listeners {
			(*listener)(paused)
		}
	}
	tell(true, syscall.SIGSTOP)
	// A process that is still reading the terminal would take input that is meant for the shell.
	await(r.allStopped, stopTimeout, nil)
	since := time.Now()
	wait()
	r.paused += time.Since(since)
	tell(false, syscall.SIGCONT)
}

// OnPause calls listener when a pause starts and ends, so that the processes of another devtask can pause too.
func (r *Runner) OnPause(listener func(paused bool)) (forget func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listeners[&listener] = struct{}{}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.listeners, &listener)
	}
}

// pausedFor waits out a Suspend, so that it includes the latest one.
func (r *Runner) pausedFor() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.paused
}

// allStopped needs the runner's lock.
func (r *Runner) allStopped() bool {
	return !slices.ContainsFunc(allProcesses(), func(pid int) bool {
		info, found := infoOf(pid)
		_, isOurs := r.live[info.group]
		return found && isOurs && !info.stopped && !info.zombie
	})
}
