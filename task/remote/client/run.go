// Package client is the local side of a remote run. It pushes the base to a worker, shows the worker's
// progress as if it were local, and then checks and saves the result here.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
	"time"

	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/memo"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/run/inputs"
	"devtask/task/run/runstate"
	"devtask/task/stage"
)

// Run is one run on a runner.
type Run struct {
	inputs.Inputs
	Feed *runstate.Feed
	Repo *project.Repo
	// Base is the commit to run on. IsSnapshot is set if it holds uncommitted work.
	Base       git.Commit
	IsSnapshot bool
	Memo       *memo.Memo
	Slot       *Slot

	// The rest is as in stage.Host.
	Streams  func(record.ID, string) stage.Streams
	Borrow   func() (stage.Terminal, func())
	Panes    stage.Panes
	Keyboard chan struct{}
	Hurry    <-chan struct{}
}

// Execute runs the plan on the worker and receives its result. It returns an error only if nothing was run.
func (r Run) Execute(ctx context.Context) (runstate.Outcome, error) {
	load, err := r.payloadFor(ctx)
	if err != nil {
		return runstate.Outcome{}, err
	}
	link, release, err := r.connect(ctx)
	if err != nil {
		return runstate.Outcome{}, err
	}
	defer release()
	if err = r.Plan.CheckVariables(r.Project, link.Hello.Variables); err != nil {
		return runstate.Outcome{}, err
	}
	if err = r.push(ctx, link, load); err != nil {
		return runstate.Outcome{}, r.connectionError(link, err, false)
	}

	// From here on the far end may have work, which the ticket leads a sweep to.
	home := r.newReceiver(link, load)
	if err = home.pending.Store(r.Project.Home, r.Plan.ID); err != nil {
		return runstate.Outcome{}, runstate.CannotRecord(err)
	}
	o, err := r.follow(ctx, link, load, home)
	if err != nil {
		o = runstate.CouldNotRun(r.connectionError(link, err, remote.HasTicket(r.Project.Home, r.Plan.ID)))
		if signal := proc.SignalOf(ctx); signal != 0 {
			o.Status, o.Signal = record.Interrupted, int(signal)
		}
	}
	r.explainDifference(o)
	wantsAll := r.Plan.IsApplied() && (len(r.Plan.Outputs.Globs) == 0 || r.Plan.Outputs.AreExtra)
	if o.Status == record.Pass && wantsAll && o.Outputs != nil && len(o.Outputs.Kept) > 0 {
		o.Problem = record.CodeRefused.Errorf("--apply does not bring %s, since a runner may only write the "+
			"ignored files that the task names. Add them to its outputs", text.List(o.Outputs.Kept))
	}
	return o, nil
}

// explainDifference says what the same call would have had on this machine.
func (r Run) explainDifference(o runstate.Outcome) {
	isMissing := func(s record.Stage) bool { return s.Code == record.CodeToolMissing }
	switch name := r.Plan.Runner.Name; {
	case slices.ContainsFunc(r.Feed.State().AllStages(), isMissing):
		r.Feed.Notice("That is the PATH of runner %s. To see it: devtask exec --on %[1]s -- env", name)
	case o.Status == record.Fail && r.Plan.Place.Found && r.IsSnapshot:
		r.Feed.Notice("A runner gets none of your ignored files. If the task needs one, name it in workspace.copy.")
	}
}

func (r Run) connect(ctx context.Context) (link *remote.Link, release func(), err error) {
	err = r.Feed.DetailedStep(record.StepConnect, func() (string, error) {
		link, release, err = r.Slot.take(ctx, r.Feed.Progress)
		if err != nil {
			return "", err
		}
		if link.Notice != "" {
			r.Feed.NoticeAll([]string{link.Notice})
		}
		return text.Safe(link.Hello.Host), nil
	})
	return link, release, err
}

func (r Run) push(ctx context.Context, link *remote.Link, l payload) error {
	return r.Feed.DetailedStep(record.StepSend, func() (string, error) {
		l.push.Progress = func(size int64) { r.Feed.Progress("Sending " + text.Bytes(size)) }
		size, err := link.Supply(ctx, l.push)
		return text.Bytes(size), err
	})
}

// follow starts the run over there, shows it here, and brings it home.
func (r Run) follow(ctx context.Context, link *remote.Link, l payload, home receiver) (runstate.Outcome, error) {
	show := r.newSession(ctx, home.paths)
	defer show.close()
	start, err := r.startOrder(ctx, l, show.wantsPanes())
	if err != nil {
		home.dropPending()
		return runstate.Outcome{}, err
	}
	if show.channel, err = link.Open(remote.Order{Start: &start}); err != nil {
		return runstate.Outcome{}, err
	}
	defer show.channel.Close()
	// Until it has all of these, nothing runs.
	uninterrupted := context.AfterFunc(ctx, show.channel.Abandon)
	err = show.channel.SendBody(func(w io.Writer) error { return remote.Archive(w, l.files) })
	if !uninterrupted() && err == nil {
		return runstate.Outcome{}, remote.ErrCut
	}
	if err != nil {
		home.dropPending()
		return runstate.Outcome{}, cmp.Or(context.Cause(ctx), err)
	}
	defer r.forwardInterrupts(ctx, link, show.channel)()

	end, err := show.untilEnd()
	if !show.hasStarted && errors.As(err, new(*record.Problem)) {
		home.dropPending()
	}
	if err != nil {
		return runstate.Outcome{}, err
	}
	show.close()
	return home.receive(ctx, show.channel, end, r.verdictOf(ctx, end.Record, show))
}

func (r Run) forwardInterrupts(ctx context.Context, link *remote.Link, channel *remote.ClientChannel) (stop func()) {
	over := make(chan struct{})
	go func() {
		select {
		case <-ctx.Done():
		case <-over:
			return
		}
		// A frozen far end blocks a send, and must not block the hurry.
		go func() { _ = channel.Send(remote.Order{Signal: cmp.Or(proc.SignalOf(ctx), syscall.SIGTERM)}) }()
		select {
		case <-r.Hurry:
			go func() { _ = channel.Send(remote.Order{Hurry: true}) }()
			link.CutIfSilent()
		case <-over:
		}
	}()
	return func() { close(over) }
}

// verdictOf takes the far end's word for a failure, but not for a pass that its stages lack.
func (r Run) verdictOf(ctx context.Context, far record.Run, show *session) runstate.Outcome {
	o := runstate.Outcome{Status: far.Status, Category: far.Category, Problem: far.Error}
	if far.MemoKey != "" {
		o.MemoKey = show.memoKey
	}
	hasNotPassed := func(s record.Stage) bool { return s.Status != record.Pass }
	switch name := r.Plan.Runner.Name; {
	case far.Status == record.Pass && show.remembered != nil:
		return show.remembered.Replay()
	case far.Status == record.Pass && slices.ContainsFunc(r.Feed.State().Stages, hasNotPassed):
		return runstate.CouldNotRun(record.CodeRunnerFailed.Errorf("runner %s reported a pass, but not of every stage", name))
	case far.Status == record.Interrupted && ctx.Err() != nil:
		return r.Feed.Verdict(ctx, context.Cause(ctx))
	case far.Status == record.Interrupted && syscall.Signal(far.Signal) == syscall.SIGINT: // typed to a stage
		o.Signal = far.Signal
	case far.Status == record.Pass:
		o.Problem = nil
	case !slices.Contains([]record.Status{record.Fail, record.Timeout, record.Error, record.Halted}, far.Status):
		return runstate.CouldNotRun(record.CodeRunnerFailed.Errorf(
			"runner %s stopped the run, as it does at a time limit or a shutdown. To go on: devtask resume %s",
			name, r.Plan.ID))
	}
	return o
}

// connectionError words a failure between the two ends.
func (r Run) connectionError(link *remote.Link, err error, mayHaveWork bool) error {
	if problem, isKnown := errors.AsType[*record.Problem](err); isKnown && problem.Code == record.CodeNotSaved {
		return err
	}
	runner, next := *r.Plan.Runner, "Nothing was run"
	if mayHaveWork {
		limit := ""
		if keep := remote.KeepOf(runner); keep > 0 {
			limit = " until " + time.Now().Add(keep).Format("Jan 2 15:04")
		}
		next = "The runner keeps what the task has done" + limit + ". To bring that home: devtask sweep"
	}
	if !errors.Is(err, remote.ErrCut) {
		if errors.As(err, new(proc.Interrupt)) {
			return err
		}
		return record.CodeRunnerFailed.Errorf("on runner %s: %v. %s", runner.Name, err, next)
	}
	said := ""
	if words := link.LastWords(); words != "" {
		said = fmt.Sprintf(" (%s)", words)
	}
	return record.CodeConnectionLost.Errorf("the connection to runner %s was lost%s. %s", runner.Name, said, next)
}
