package proc

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// Signals is how a process has been asked to end.
type Signals struct {
	// Stop does what the first signal does.
	Stop context.CancelCauseFunc
	// Hurry ends at the second Ctrl-C.
	Hurry context.Context //nolint:containedctx // a second signal, beside the first
}

// HandleSignals returns a context that SIGINT, SIGTERM and the extra signals cancel with an
// Interrupt. None of them ends the process, so it always gets to save. SIGTSTP suspends it instead.
func (r *Runner) HandleSignals(extra ...os.Signal) (context.Context, Signals) {
	ctx, stop := context.WithCancelCause(context.Background())
	hurry, startHurry := context.WithCancel(context.Background())
	received := make(chan os.Signal, 16)
	// With a handler for SIGPIPE, a closed pipe is a failed write. Children would inherit signal.Ignore.
	signal.Notify(received, append(extra, syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE)...)
	go func() {
		defer startHurry()
		for s := range received {
			switch number, _ := s.(syscall.Signal); {
			case number == syscall.SIGPIPE:
			case number == syscall.SIGTSTP:
				r.Suspend()
			case ctx.Err() == nil:
				stop(Interrupt{Signal: number})
			case number == syscall.SIGINT || number == syscall.SIGQUIT:
				startHurry()
			}
		}
	}()
	return ctx, Signals{stop, hurry}
}
