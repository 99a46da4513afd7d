package live

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync"
	"syscall"

	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/socket"
	"devtask/task/internal/plan"
	"devtask/task/internal/site"
	"devtask/task/internal/upkeep"
	"devtask/task/record"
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
	var t tug
	var err error
	next := func() {
		t = tug{}
		err = tugs.Decode(&t)
	}
	for next(); err == nil && !t.Leave; {
		switch {
		case t.Pause:
			procs.PauseWhile(next)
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
		next()
	}
	if err != nil {
		stop(proc.Interrupt{Signal: syscall.SIGHUP})
	}
}

// RunTethered is Run for a console with panes. After Control.Leave it returns the records as
// they are then. Where no owner can be had, it is Run itself.
func RunTethered(
	ctx context.Context, s *site.Site, planned []plan.Planned, console Console, control *Control, apply Applier,
) []record.Run {
	if len(planned) == 0 || planned[0].Kind == record.KindInspect || !canListen(s, planned[0].ID) {
		return Run(ctx, s, planned, console, control, apply)
	}
	owner, err := startOwner(s, planned, true)
	if err != nil {
		return Run(ctx, s, planned, console, control, apply)
	}
	defer owner.Output.Close() //nolint:errcheck // opened for reading
	defer owner.Input.Close()  //nolint:errcheck // all is said
	t := &tether{out: json.NewEncoder(owner.Input)}
	control.tether.Store(t)
	defer control.tether.Store(nil)
	console.Begin(planned)
	streams := console.Streams(planned[0].ID, "")
	t.mu.Lock()
	_ = t.out.Encode(proc.Size{Columns: streams.Columns, Rows: streams.Rows}) // the reports tell of a death
	t.isOpen = true
	t.mu.Unlock()
	t.send()

	defer s.Procs.OnPause(func(paused bool) { t.send(tug{Pause: paused}) })()
	defer context.AfterFunc(ctx, func() { t.send(tug{Signal: cmp.Or(proc.SignalOf(ctx), syscall.SIGTERM)}) })()
	over := make(chan struct{})
	defer close(over)
	go func() {
		for hurry := control.hurry.Done(); ; {
			select {
			case <-hurry:
				t.send(tug{Hurry: true})
				hurry = nil
			case <-control.left:
				t.send(tug{Leave: true})
				_ = owner.Output.Close()
				return
			case <-over:
				return
			}
		}
	}()

	runs, last := relay(owner.Output, planned, console)
	if !last.Ready && control.hasLeft() {
		owner.Release()
		return runs
	}
	owner.Wait()
	if last.Ready {
		return last.Runs
	}
	return withoutOwner(context.WithoutCancel(ctx), s, runs, last.Problem, console)
}

// canListen reports whether the panes of another process could be reached.
func canListen(s *site.Site, id record.ID) bool {
	if _, err := disk.MakeArea(string(s.Home)); err != nil {
		return false
	}
	listener, err := socket.Listen(s.Home.Path(socketsName), []string{string(id)})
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

func (t *tether) send(tugs ...tug) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held = append(t.held, tugs...)
	for ; t.isOpen && len(t.held) > 0; t.held = t.held[1:] {
		_ = t.out.Encode(t.held[0]) // the reports tell of a death
	}
}

// relay tells a console all that an owner reports, and returns the last of that.
func relay(from io.Reader, planned []plan.Planned, console Console) ([]record.Run, report) {
	runs := make([]record.Run, len(planned))
	for i, p := range planned {
		runs[i] = p.Record()
	}
	for reports := json.NewDecoder(from); ; {
		var r report
		switch {
		case reports.Decode(&r) != nil || r.Problem != nil || r.Ready:
			return runs, r
		case r.Event != nil:
			i := slices.IndexFunc(runs, func(run record.Run) bool { return run.ID == r.Event.Run })
			runs[i] = runs[i].After(*r.Event)
			console.Event(*r.Event)
		case r.Run != "":
			console.Progress(r.Run, r.Progress)
		default:
			console.Note(r.Note)
		}
	}
}

// withoutOwner saves and ends the runs of an owner that has died, or had a problem.
func withoutOwner(
	ctx context.Context, s *site.Site, runs []record.Run, problem *record.Problem, console Console,
) []record.Run {
	for _, note := range upkeep.RecoverOrphans(ctx, s).Notes() {
		console.Note(note)
	}
	for i, run := range runs {
		if run.Status != record.Running {
			continue
		}
		stored, err := s.Load(run.ID)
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
