package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"syscall"

	"devtask/internal/proc"
	"devtask/internal/self"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/task/sweep"
)

// callSpec is what a new owner needs to run a call.
type callSpec struct {
	Version    int               `json:"version"`
	Dir        string            `json:"dir"`
	ConfigFile string            `json:"configFile,omitempty"`
	Flags      map[string]string `json:"flags,omitempty"`
	// IsDetached lets the call outlive its connection to the starter.
	IsDetached bool       `json:"isDetached,omitempty"`
	HasInput   bool       `json:"hasInput,omitempty"`
	Plans      []planSpec `json:"plans"`
}

type planSpec struct {
	Plan plan.Plan `json:"plan"`
	// Dir is set for a plan that was made in another directory, with the config of that.
	Dir string `json:"dir,omitempty"`
}

func encodeCall(proj *project.Project, planned []plan.Planned, isDetached bool) ([]byte, error) {
	spec := callSpec{
		Version: protocolVersion, Dir: proj.Dir, ConfigFile: proj.ConfigFile, Flags: proj.Flags,
		IsDetached: isDetached, HasInput: proj.Input != nil,
	}
	for _, p := range planned {
		one := planSpec{Plan: p.Plan}
		if p.Project.Config.Dir != proj.Config.Dir {
			one.Dir = p.Project.Config.Dir
		}
		spec.Plans = append(spec.Plans, one)
	}
	data, err := json.Marshal(spec)
	if !plan.IsText(data) {
		return nil, record.CodeUsage.Errorf(
			"an argument, a path or a variable of this run is not UTF-8, so it cannot be handed over; drop --detach")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot hand the run over: %w", err)
	}
	return data, nil
}

// ownerProcess is an owner as its starter sees it.
type ownerProcess struct {
	*client
	process *proc.Detached
	spec    []byte
	// runs are the records after the events so far.
	runs []record.Run
}

// spawnOwner starts a copy of this program, which waits for start.
func spawnOwner(proj *project.Project, planned []plan.Planned, isDetached bool) (*ownerProcess, error) {
	if proj.Caller != nil {
		return nil, record.CodeUsage.Errorf("a stage cannot detach a run, since all that it starts ends with it. " +
			"Drop --detach, or call devtask from your own terminal")
	}
	spec, err := encodeCall(proj, planned, isDetached)
	if err != nil {
		return nil, err
	}
	o := &ownerProcess{spec: spec}
	program, err := self.Path()
	if err == nil {
		o.process, err = proj.Procs.Detach([]string{program, OwnerArg}, proj.Env, proj.Input)
	}
	if err != nil {
		return nil, record.CodeInfra.Errorf("cannot start a devtask to own the run: %v. Nothing was run", err)
	}
	o.client = newClient(o.process.Conn)
	for _, p := range planned {
		o.runs = append(o.runs, p.Record())
	}
	return o, nil
}

// start sends the call, whose stages get terminals of a size. Until it is undone, the end of ctx stops the call.
func (o *ownerProcess) start(ctx context.Context, size proc.Size) (undo func() bool) {
	o.send(request{Start: o.spec, Columns: size.Columns, Rows: size.Rows})
	return context.AfterFunc(ctx, func() { o.send(request{Signal: cmp.Or(proc.SignalOf(ctx), syscall.SIGTERM)}) })
}

// follow passes on updates while show returns true. It returns the response that it has stopped
// at, and an error if the connection has ended before.
func (o *ownerProcess) follow(show func(run.Update) bool) (response, error) {
	for {
		r, err := o.receive()
		if err != nil || r.Done || r.Problem != nil {
			return r, err
		}
		if i := slices.IndexFunc(o.runs, func(known record.Run) bool { return known.ID == r.Run }); i >= 0 {
			o.runs[i] = State{Run: o.runs[i]}.With(r.Update).Run
		}
		if !show(r.Update) {
			return r, nil
		}
	}
}

// Detach gives plans to an owner of their own, whose stages get terminals of a size. It
// returns their records once the bases are fixed. If ctx ends before, the runs are stopped and saved.
func Detach(
	ctx context.Context, proj *project.Project, planned []plan.Planned, size proc.Size, note func(string),
) ([]record.Run, error) {
	owner, err := spawnOwner(proj, planned, true)
	if err != nil {
		return nil, err
	}
	defer owner.process.Release()
	defer owner.close()
	defer owner.start(ctx, size)()

	// Runs that wait for their turn share the base of one of these, or get theirs when they start.
	awaited := startingAtOnce(proj, planned)
	last, err := owner.follow(func(u run.Update) bool {
		if u.Note != "" {
			note(u.Note)
		}
		awaited = slices.DeleteFunc(awaited, func(p plan.Planned) bool { return p.ID == u.Run && fixesBase(u, p) })
		return len(awaited) > 0 || ctx.Err() != nil
	})
	switch {
	case last.Problem != nil:
		return nil, last.Problem
	case err != nil:
		return nil, record.CodeInfra.Errorf("the devtask that was to own the run has died. To clear up: devtask sweep")
	}
	return owner.runs, nil
}

// fixesBase reports whether later edits can no longer change which code a run is on.
func fixesBase(u run.Update, p plan.Planned) bool {
	return slices.ContainsFunc(u.Events, func(e record.Event) bool {
		startsInPlace := e.Type == record.RunStarted && !p.Place.Isolated
		return e.Type == record.BaseResolved || startsInPlace || e.Type == record.RunEnded
	})
}

// RunLeavable is Run in an owner process, for a console with panes. After Control.Leave it returns the
// records as they are then, and the call goes on. Where there can be no such owner, it is Run itself.
func RunLeavable(
	ctx context.Context, proj *project.Project, planned []plan.Planned,
	console run.Console, control *Control, apply Applier,
) []record.Run {
	if len(planned) == 0 || isInspection(planned) || !canListen(proj, planned[0].ID) {
		return Run(ctx, proj, planned, console, control, apply)
	}
	owner, err := spawnOwner(proj, planned, false)
	if err != nil {
		return Run(ctx, proj, planned, console, control, apply)
	}
	defer owner.close()
	control.owner.Store(owner.client)
	defer control.owner.Store(nil)
	console.Show(run.Update{Plans: planned})
	streams := console.Streams(planned[0].ID, "")
	defer owner.start(ctx, proc.Size{Columns: streams.Columns, Rows: streams.Rows})()

	over := make(chan struct{})
	defer close(over)
	go owner.sendQueued(over)
	// A pause is not queued, since this process is about to be stopped.
	defer proj.Procs.OnPause(func(paused bool) { owner.send(request{Pause: paused, Resume: !paused}) })()
	defer context.AfterFunc(control.hurried, func() { owner.send(request{Hurry: true}) })()
	defer context.AfterFunc(control.left, func() {
		select {
		case owner.queued <- request{Leave: true}: // behind any stop that is still queued
		case <-over:
		}
	})()

	last, _ := owner.follow(func(u run.Update) bool {
		console.Show(u)
		return true
	})
	if !last.Done && control.left.Err() != nil {
		owner.process.Release()
		return owner.runs
	}
	owner.process.Wait()
	if last.Done {
		return last.Results
	}
	return recoverRuns(context.WithoutCancel(ctx), proj, owner.runs, last.Problem, console)
}

// canListen reports whether a user who leaves a run could attach to it again.
func canListen(proj *project.Project, id record.ID) bool {
	listener, err := openSocket(proj, string(id))
	if err == nil {
		listener.Close()
	}
	return err == nil
}

// recoverRuns saves and ends the runs of an owner that has died, or had a problem.
func recoverRuns(
	ctx context.Context, proj *project.Project, runs []record.Run, problem *record.Problem, console run.Console,
) []record.Run {
	showNotes(console, sweep.RecoverOrphans(ctx, proj).Notes()...)
	for i, last := range runs {
		if last.Status != record.Running {
			continue
		}
		stored, err := proj.Load(last.ID)
		if err != nil || stored.Status == record.Running {
			stored = last.Settled()
			stored.Status = record.Error
			died := record.CodeInfra.Errorf("the devtask that owned the run has died; try again")
			stored.Error = cmp.Or(problem, died)
		}
		runs[i] = stored
		console.Show(State{Run: stored}.AsUpdate())
	}
	return runs
}
