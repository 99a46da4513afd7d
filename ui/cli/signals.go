package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"devtask/internal/proc"
)

// signals turns signals into cancellation. None of them ends the process, which
// always gets to save.
type signals struct {
	stop context.CancelCauseFunc
	// hurry ends at the second Ctrl-C.
	hurry context.Context //nolint:containedctx // a second signal, beside the first
}

func watchSignals(procs *proc.Runner) (context.Context, *signals) {
	ctx, stop := context.WithCancelCause(context.Background())
	hurry, startHurry := context.WithCancel(context.Background())
	// With a handler for SIGPIPE, a closed pipe is a failed write and not our death.
	wanted := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGPIPE}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		wanted = append(wanted, syscall.SIGHUP)
	}
	received := make(chan os.Signal, 16)
	signal.Notify(received, wanted...)
	go func() {
		defer startHurry()
		for s := range received {
			number, _ := s.(syscall.Signal)
			switch {
			case number == syscall.SIGPIPE:
			case number == syscall.SIGTSTP:
				procs.Suspend()
			case ctx.Err() == nil:
				stop(proc.Interrupt{Signal: number})
			case number == syscall.SIGINT || number == syscall.SIGQUIT:
				startHurry()
			}
		}
	}()
	return ctx, &signals{stop, hurry}
}
