package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"devtask/internal/proc"
	"devtask/task"
	"devtask/task/live"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/ui"
	"devtask/ui/plain"
)

const (
	// tailLines is how much output stays in the scrollback after the full screen.
	tailLines = 30
	// flushTimeout is how long an interrupted devtask waits for a reader that has stalled.
	flushTimeout = 2 * time.Second
)

func (in *invocation) fullScreen(e *task.Engine) bool {
	s := e.Settings()
	return !s.Plain && !s.JSON && !s.Events && e.Caller == nil && in.env.Get("TERM") != "dumb" &&
		isTerminal(in.Stdin) && isTerminal(in.Stdout) && proc.InForeground(in.Stdin)
}

// display runs a call, and sets the exit code from its runs.
func (in *invocation) display(ctx context.Context, e *task.Engine, call task.Call) error {
	if in.fullScreen(e) {
		return in.onScreen(ctx, e, call)
	}
	return in.inLines(ctx, e, call)
}

func (in *invocation) setExitCode(ctx context.Context, runs []record.Run) {
	in.exit = record.Overall(runs)
	if in.watched && in.exit != record.ExitNotSaved {
		in.exit = record.ExitSignal + record.Exit(cmp.Or(proc.SignalOf(ctx), syscall.SIGINT))
	}
}

func (in *invocation) inLines(ctx context.Context, e *task.Engine, call task.Call) error {
	settings := e.Settings()
	stdout, _ := in.Stdout.Stat()
	stderr, _ := in.Stderr.Stat()
	var lost atomic.Pointer[error]
	keyboard := isTerminal(in.Stdin) && proc.InForeground(in.Stdin)
	groups := in.env.Get("GITHUB_ACTIONS") == "true" && e.Caller == nil
	printer := plain.NewPrinter(plain.Options{
		Stdout:     in.Stdout,
		Stderr:     in.Stderr,
		Theme:      in.err,
		Records:    settings.JSON,
		Events:     settings.Events,
		Terminal:   stage.Terminal{Stdin: in.Stdin, Keyboard: keyboard, Screen: keyboard && isTerminal(in.Stdout)},
		Merged:     os.SameFile(stdout, stderr),
		Groups:     groups,
		Redirected: groups && stdoutIsRedirected(stdout, stderr),
		Progress:   isTerminal(in.Stderr) && in.env.Get("TERM") != "dumb",
		Colours:    in.out.Colour || in.err.Colour,
		Broken: func(signal syscall.Signal, err error) {
			if signal != 0 {
				in.signals.Stop(proc.Interrupt{Signal: signal})
			} else {
				lost.CompareAndSwap(nil, &err)
			}
		},
	})
	control := live.NewControl()
	defer context.AfterFunc(in.signals.Hurry, control.Hurry)()
	runs, err := call(ctx, printer, control)
	printer.Say(plain.Summary(in.err, runs)...)

	flush(ctx, printer)
	in.setExitCode(ctx, runs)
	// `devtask dump > file` on a full disk must not succeed.
	if in.exit == record.ExitPassed && err == nil {
		if cause := lost.Load(); cause != nil {
			return fmt.Errorf("some output could not be written: %w. To read it: devtask logs", *cause)
		}
		if proc.SignalOf(ctx) == syscall.SIGPIPE {
			in.exit = record.ExitSignal + record.Exit(syscall.SIGPIPE)
		}
	}
	return err
}

// flush waits until all is printed, but once ctx has ended only for a little while.
func flush(ctx context.Context, printer *plain.Printer) {
	flushed := make(chan struct{})
	go func() {
		printer.Flush()
		close(flushed)
	}()
	select {
	case <-flushed:
	case <-ctx.Done():
		select {
		case <-flushed:
		case <-time.After(flushTimeout):
		}
	}
}

func (in *invocation) screenOptions(e *task.Engine) ui.Options {
	return ui.Options{
		Engine: e, Procs: in.procs, Env: in.env, Theme: in.out, Stdin: in.Stdin, Stdout: in.Stdout,
		Hurry: in.signals.Hurry,
	}
}

// onScreen runs a call, or with none the dashboard, and then prints the verdicts.
func (in *invocation) onScreen(ctx context.Context, e *task.Engine, call task.Call) error {
	options := in.screenOptions(e)
	options.Call = call
	outcome := ui.Run(ctx, options)
	for _, note := range slices.Compact(outcome.Notes[max(0, len(outcome.Notes)-tailLines):]) {
		in.note(note)
	}
	var last []record.Run
	for _, runs := range outcome.Calls {
		in.printVerdicts(runs, call != nil)
		if call == nil {
			last = nil
		}
		last = append(slices.DeleteFunc(last, repeatedBy(runs)), runs...)
	}
	in.setExitCode(ctx, last)
	for _, run := range outcome.Left[:min(len(outcome.Left), maxAnnounced)] {
		in.note(fmt.Sprintf("%s goes on. To come back: %s", run.Title(), plain.Command(e, "attach", run.ID)))
	}
	// What follows `devtask test &&` must not take a run that was left for a pass.
	if call != nil && len(outcome.Left) > 0 && in.exit == record.ExitPassed {
		in.exit = record.ExitSignal + record.Exit(syscall.SIGINT)
	}
	if call == nil && in.exit != record.ExitNotSaved && proc.SignalOf(ctx) != 0 {
		in.exit = record.ExitSignal + record.Exit(proc.SignalOf(ctx))
	}
	return outcome.Err
}

// repeatedBy matches the runs that a later call has repeated. Only the others count for the exit code.
func repeatedBy(later []record.Run) func(record.Run) bool {
	return func(run record.Run) bool {
		return slices.ContainsFunc(later, func(again record.Run) bool {
			isSameInPlace := !run.Isolated && !again.Isolated && again.Title() == run.Title()
			return again.RetryOf == run.ID || again.ResumeOf == run.ID || isSameInPlace
		})
	}
}
