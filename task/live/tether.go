package live

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"syscall"

	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/socket"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/sweep"
)

// A tethered call has an owner of its own, so that its user can leave it running. Until then it
// behaves as one in the caller's process. The tether is the owner's stdin: if that ends with
// no word, the terminal has gone, and the call stops and saves.

// tug is what the caller says through the tether.
type tug struct {
	// Signal interrupts Run, or with none the whole call.
	Signal syscall.Signal `json:"signal,omitempty"`
	Run    record.ID      `json:"run,omitempty"`
	Hurry  bool           `json:"hurry,omitempty"`
	// Pause lasts until the next tug.
	Pause bool `json:"pause,omitempty"`
	Leave bool `json:"leave,omitempty"`
}

// heed is the owner's end.
func (c *Control) heed(tugs *json.Decoder, procs *proc.Runner, stop context.CancelCauseFunc) {
	t, err := nextTug(tugs)
	for err == nil && !t.Leave {
		switch {
		case t.Pause:
			procs.PauseWhile(func() { t, err = nextTug(tugs) })
			continue
		case t.Hurry && t.Run != "":
			c.HurryRun(t.Run)
		case t.Hurry:
			c.Hurry()
		case t.Run != "":
			c.Cancel(t.Run)
		case t.Signal != 0:
			stop(proc.Interrupt{Signal: t.Signal})
		}
		t, err = nextTug(tugs)
	}
	if err != nil {
		stop(proc.Interrupt{Signal: syscall.SIGHUP})
	}
}

func nextTug(tugs *json.Decoder) (t tug, err error) {
	err = tugs.Decode(&t)
	return t, err
}

// RunTethered is Run for a console with panes. After Control.Leave it returns the records as
// they are then. Where no owner can be had, it is Run itself.
func RunTethered(
	ctx context.Context, proj *project.Project, planned []plan.Planned,
	console Console, control *Control, apply Applier,
) []record.Run {
	if len(planned) == 0 || planned[0].Kind == record.KindInspect || !canListen(proj, planned[0].ID) {
		return Run(ctx, proj, planned, console, control, apply)
	}
	owner, err := startOwner(proj, planned, tethered)
	if err != nil {
		return Run(ctx, proj, planned, console, control, apply)
	}
	defer owner.Output.Close() //nolint:errcheck // opened for reading
	defer owner.Input.Close()  //nolint:errcheck // all is said
	t := &tether{out: json.NewEncoder(owner.Input)}
	control.tether.Store(t)
	defer control.tether.Store(nil)
	console.Begin(planned)
	streams := console.Streams(planned[0].ID, "")
	t.open(proc.Size{Columns: streams.Columns, Rows: streams.Rows})

	defer proj.Procs.OnPause(func(paused bool) { t.send(tug{Pause: paused}) })()
	defer context.AfterFunc(ctx, func() { t.send(tug{Signal: cmp.Or(proc.SignalOf(ctx), syscall.SIGTERM)}) })()
	defer context.AfterFunc(control.hurry, func() { t.send(tug{Hurry: true}) })()
	over := make(chan struct{})
	defer close(over)
	go func() {
		select {
		case <-control.left:
			t.send(tug{Leave: true})
			_ = owner.Output.Close()
		case <-over:
		}
	}()

	runs, last := readReports(owner.Output, planned, func(r report) { r.showOn(console) })
	if !last.Ready && control.hasLeft() {
		owner.Release()
		return runs
	}
	owner.Wait()
	if last.Ready {
		return last.Runs
	}
	return withoutOwner(context.WithoutCancel(ctx), proj, runs, last.Problem, console)
}

// canListen reports whether the panes of another process could be reached.
func canListen(proj *project.Project, id record.ID) bool {
	if _, err := disk.MakeArea(string(proj.Home)); err != nil {
		return false
	}
	listener, err := socket.Listen(proj.Home.Path(socketsName), []string{string(id)})
	if err == nil {
		listener.Close()
	}
	return err == nil
}

// tether is the caller's end.
type tether struct {
	mu  sync.Mutex
	out *json.Encoder
	// Tugs are held until the owner has been told to start.
	isOpen bool
	held   []tug
}

// open tells the owner to start, with terminals of a size.
func (t *tether) open(size proc.Size) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.out.Encode(size) // the reports tell of a death
	for _, held := range t.held {
		_ = t.out.Encode(held)
	}
	t.isOpen, t.held = true, nil
}

func (t *tether) send(next tug) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isOpen {
		_ = t.out.Encode(next) // the reports tell of a death
	} else {
		t.held = append(t.held, next)
	}
}

func (r report) showOn(console Console) {
	switch {
	case r.Event != nil:
		console.Event(*r.Event)
	case r.Run != "":
		console.Progress(r.Run, r.Progress)
	default:
		console.Note(r.Note)
	}
}

// withoutOwner saves and ends the runs of an owner that has died, or had a problem.
func withoutOwner(
	ctx context.Context, proj *project.Project, runs []record.Run, problem *record.Problem, console Console,
) []record.Run {
	for _, note := range sweep.RecoverOrphans(ctx, proj).Notes() {
		console.Note(note)
	}
	for i, run := range runs {
		if run.Status != record.Running {
			continue
		}
		stored, err := proj.Load(run.ID)
		if err != nil || stored.Status == record.Running {
			stored = run.Settled()
			stored.Status = record.Error
			died := record.CodeInfra.Errorf("the devtask that owned the run has died; try again")
			stored.Error = cmp.Or(problem, died)
		}
		runs[i] = stored
		console.Event(record.Event{Version: record.Version, Type: record.RunEnded, Run: run.ID, Record: &stored})
	}
	return runs
}
