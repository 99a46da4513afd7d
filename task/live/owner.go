package live

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"sync"
	"syscall"

	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/task/stage"
)

// OwnerArg is the only argument of a process that is to call RunOwner.
const OwnerArg = "--own-detached-call"

// owner is a process that runs one call for its starter. It is the console of that call.
type owner struct {
	run.NoConsole
	procs     *proc.Runner
	signals   proc.Signals
	control   *Control
	next      func() (request, bool)
	responses *outbox
	spec      callSpec
	streams   stage.Streams
}

// RunOwner runs the call that the starter sends on stdin.
func RunOwner(apply Applier) {
	o := &owner{
		procs: proc.NewRunner(), control: NewControl(),
		next: requestReader(os.Stdin, math.MaxInt), responses: newOutbox(),
	}
	ctx, signals := o.procs.HandleSignals(syscall.SIGHUP, syscall.SIGQUIT)
	o.signals, o.control.HasPanes = signals, true
	context.AfterFunc(signals.Hurry, o.control.Hurry)
	var writing sync.WaitGroup
	writing.Go(func() { o.responses.writeTo(os.Stdout) })
	o.responses.add(o.run(ctx, apply))
	o.responses.close()
	writing.Wait()
}

// run returns the last response.
func (o *owner) run(ctx context.Context, apply Applier) response {
	first, ok := o.next()
	if !ok || json.Unmarshal(first.Start, &o.spec) != nil || o.spec.Version != protocolVersion {
		return response{Problem: record.CodeInfra.Errorf("devtask was replaced by another version just now; try again")}
	}
	o.streams = stage.Streams{Columns: first.Columns, Rows: first.Rows}
	if o.spec.HasInput {
		o.streams.Stdin = proc.DetachedInput()
	}
	proj, planned, err := o.spec.open(ctx, o.procs)
	if err != nil {
		return response{Problem: record.Classify(err, record.CodeInfra)}
	}
	if o.spec.IsDetached {
		proc.CloseInherited()
	}
	return response{Done: true, Results: Run(ctx, proj, planned, o, o.control, apply)}
}

func (o *owner) Show(u run.Update) {
	if u.Plans != nil { // from now on the control knows the runs that a request may name
		go o.serveStarter()
	} else {
		o.responses.add(response{Update: u})
	}
}

func (o *owner) Streams(record.ID, string) stage.Streams { return o.streams }

// serveStarter carries out the starter's requests. If they end without a Leave, its terminal has
// gone, and a call that is not detached stops and saves.
func (o *owner) serveStarter() {
	resume := func() {}
	defer func() { resume() }()
	for r, more := o.next(); more; r, more = o.next() {
		switch {
		case r.Leave:
			return
		case r.Pause:
			resume()
			resumed := make(chan struct{})
			resume = sync.OnceFunc(func() { close(resumed) })
			go o.procs.PauseWhile(func() { <-resumed })
		case r.Resume:
			resume()
		case r.Signal != 0:
			o.signals.Stop(proc.Interrupt{Signal: r.Signal})
		case r.Hurry && r.Run == "":
			o.control.Hurry()
		default:
			o.control.handle(r)
		}
	}
	if !o.spec.IsDetached {
		o.signals.Stop(proc.Interrupt{Signal: syscall.SIGHUP})
	}
}

func (s callSpec) open(ctx context.Context, procs *proc.Runner) (*project.Project, []plan.Planned, error) {
	// The plans hold all that the config says of the runs.
	proj, err := project.Open(context.WithoutCancel(ctx), project.Options{
		Dir: s.Dir, ConfigFile: s.ConfigFile, Flags: s.Flags, Env: os.Environ(), Procs: procs, Lenient: true,
	})
	if err != nil {
		return nil, nil, err
	}
	planned := make([]plan.Planned, len(s.Plans))
	for i, p := range s.Plans {
		at := proj
		if p.Dir != "" {
			if at, err = proj.In(ctx, p.Dir); err != nil {
				return nil, nil, err
			}
		}
		planned[i] = plan.Planned{Plan: p.Plan, Project: at}
	}
	return proj, planned, nil
}
