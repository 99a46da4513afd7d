package live

import (
	"context"
	"encoding/json"
	"os"
	"os/signal"
	"syscall"

	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// Own returns at once unless args came from startOwner, and then never.
func Own(args []string, apply Applier) {
	if len(args) != 2 || args[1] != ownerVerb {
		return
	}
	control := NewControl()
	ctx, stop := control.onSignals()
	console := newOwnerConsole(ctx, os.Stdout)
	orders := json.NewDecoder(os.Stdin)
	var h handover
	if orders.Decode(&h) != nil || h.Version != wireVersion || orders.Decode(&console.size) != nil {
		console.finish(report{
			Problem: record.CodeInfra.Errorf("devtask was replaced by another version just now; try again"),
		})
		os.Exit(1)
	}
	if h.HasInput {
		console.input = proc.DetachedInput()
	}
	proj, planned, err := h.open(ctx)
	if err != nil {
		console.finish(report{Problem: record.Classify(err, record.CodeInfra)})
		os.Exit(1)
	}
	if h.Bond == tethered {
		console.begun = func() { go control.heed(orders, proj.Procs, stop) }
	} else {
		proc.CloseInherited()
		console.await(planned, widthsOf(proj, planned))
	}
	runs := Run(ctx, proj, planned, console, control, apply)
	console.finish(report{Ready: true, Runs: runs})
	os.Exit(0)
}

// onSignals lets no signal end the process before it has saved.
func (c *Control) onSignals() (context.Context, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(context.Background())
	received := make(chan os.Signal, 16)
	signal.Notify(received, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	go func() {
		for s := range received {
			switch number, _ := s.(syscall.Signal); {
			case number == syscall.SIGPIPE: // whoever started the call has gone
			case ctx.Err() == nil:
				stop(proc.Interrupt{Signal: number})
			case number == syscall.SIGINT || number == syscall.SIGQUIT:
				c.Hurry()
			}
		}
	}()
	return ctx, stop
}

func (h handover) open(ctx context.Context) (*project.Project, []plan.Planned, error) {
	// The plans hold all that the config says of the runs.
	proj, err := project.Open(context.WithoutCancel(ctx), project.Options{
		Dir: h.Dir, ConfigFile: h.ConfigFile, Flags: h.Flags, Env: os.Environ(), Procs: proc.NewRunner(), Lenient: true,
	})
	if err != nil {
		return nil, nil, err
	}
	planned := make([]plan.Planned, len(h.Plans))
	for i, handed := range h.Plans {
		at := proj
		if handed.Dir != "" {
			if at, err = proj.In(ctx, handed.Dir); err != nil {
				return nil, nil, err
			}
		}
		planned[i] = plan.Planned{Plan: handed.Plan, Project: at}
	}
	return proj, planned, nil
}
