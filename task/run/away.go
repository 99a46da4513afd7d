package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
	"time"

	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/worktree"
)

// onRunner is the life of a run on another machine. The base is found here, and the result is
// judged and saved here. In between, the far end goes through inWorktree.
func (r run) onRunner(ctx context.Context, _ *worktree.Lease) (outcome, error) {
	base, halt, err := r.admit(ctx)
	if err != nil {
		return outcome{}, err
	}
	if halt != nil {
		return outcome{}.haltedBy(halt), nil
	}
	base.startCounting()
	load, err := r.loadFor(ctx, base)
	if err != nil {
		return outcome{}, err
	}
	link, release, err := r.connect(ctx)
	if err != nil {
		return outcome{}, err
	}
	defer release()
	if err = r.plan.CheckVariables(r.proj, link.Hello.Variables); err != nil {
		return outcome{}, err
	}
	if err = r.supply(ctx, link, load); err != nil {
		return outcome{}, r.cutOff(link, err, false)
	}

	// From here on the far end may have work, which the ticket leads a sweep to.
	home := r.homeFor(base, link, load)
	if err = home.ticket.Store(r.proj.Home, r.plan.ID); err != nil {
		return outcome{}, cannotRecord(err)
	}
	o, err := r.attend(ctx, link, load, home)
	if err != nil {
		o = couldNotRun(r.cutOff(link, err, remote.HasTicket(r.proj.Home, r.plan.ID)))
		if signal := proc.SignalOf(ctx); signal != 0 {
			o.status, o.signal = record.Interrupted, int(signal)
		}
	}
	r.explainDifference(o, base)
	wantsAll := r.plan.IsApplied() && (len(r.plan.Outputs.Globs) == 0 || r.plan.Outputs.AreExtra)
	if o.status == record.Pass && wantsAll && o.outputs != nil && len(o.outputs.Kept) > 0 {
		o.problem = record.CodeRefused.Errorf("--apply does not bring %s, since a runner may only write the "+
			"ignored files that the task names. Add them to its outputs", text.List(o.outputs.Kept))
	}
	return base.noteOn(r.feed, o), nil
}

// explainDifference says what the same call would have had on this machine.
func (r run) explainDifference(o outcome, b base) {
	isMissing := func(s record.Stage) bool { return s.Code == record.CodeToolMissing }
	switch name := r.plan.Runner.Name; {
	case slices.ContainsFunc(r.feed.state().AllStages(), isMissing):
		r.feed.notice("That is the PATH of runner %s. To see it: devtask exec --on %[1]s -- env", name)
	case o.status == record.Fail && r.plan.Place.Found && b.snapshot:
		r.feed.notice("A runner gets none of your ignored files. If the task needs one, name it in workspace.copy.")
	}
}

func (r run) connect(ctx context.Context) (link *remote.Link, release func(), err error) {
	err = r.feed.detailedStep(record.StepConnect, func() (string, error) {
		link, release, err = r.seat.take(ctx, func(line string) {
			r.feed.progressed.Store(true)
			r.feed.console.Show(ProgressUpdate(r.plan.ID, line))
		})
		if err != nil {
			return "", err
		}
		if link.Notice != "" {
			r.feed.noticeAll([]string{link.Notice})
		}
		return text.Safe(link.Hello.Host), nil
	})
	return link, release, err
}

func (r run) supply(ctx context.Context, link *remote.Link, l load) error {
	return r.feed.detailedStep(record.StepSend, func() (string, error) {
		l.supply.Progress = func(size int64) {
			r.feed.progressed.Store(true)
			r.feed.console.Show(ProgressUpdate(r.plan.ID, "Sending "+text.Bytes(size)))
		}
		size, err := link.Supply(ctx, l.supply)
		return text.Bytes(size), err
	})
}

// attend starts the run over there, shows it here, and brings it home.
func (r run) attend(ctx context.Context, link *remote.Link, l load, home homecoming) (outcome, error) {
	show := r.newRelay(ctx, l, home)
	defer show.close()
	start, err := r.startOrder(ctx, l, show.wantsPanes())
	if err != nil {
		home.forget()
		return outcome{}, err
	}
	if show.channel, err = link.Open(remote.Order{Start: &start}); err != nil {
		return outcome{}, err
	}
	defer show.channel.Close()
	// Until it has all of these, nothing runs.
	uninterrupted := context.AfterFunc(ctx, show.channel.Abandon)
	err = show.channel.SendBody(func(w io.Writer) error { return remote.Archive(w, l.parcels) })
	if !uninterrupted() && err == nil {
		return outcome{}, remote.ErrCut
	}
	if err != nil {
		home.forget()
		return outcome{}, cmp.Or(context.Cause(ctx), err)
	}
	defer r.passOnInterrupts(ctx, link, show.channel)()

	end, err := show.untilEnd()
	if !show.hasStarted && errors.As(err, new(*record.Problem)) {
		home.forget()
	}
	if err != nil {
		return outcome{}, err
	}
	show.close()
	return home.receive(ctx, show.channel, end, r.verdictOf(ctx, end.Record, show))
}

func (r run) passOnInterrupts(ctx context.Context, link *remote.Link, channel *remote.ClientChannel) (stop func()) {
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
		case <-r.hurry:
			go func() { _ = channel.Send(remote.Order{Hurry: true}) }()
			link.CutIfSilent()
		case <-over:
		}
	}()
	return func() { close(over) }
}

// verdictOf takes the far end's word for a failure, but not for a pass that its stages lack.
func (r run) verdictOf(ctx context.Context, far record.Run, show *relay) outcome {
	o := outcome{status: far.Status, category: far.Category, problem: far.Error}
	if far.MemoKey != "" {
		o.memoKey = show.memoKey
	}
	hasNotPassed := func(s record.Stage) bool { return s.Status != record.Pass }
	switch name := r.plan.Runner.Name; {
	case far.Status == record.Pass && show.remembered != nil:
		return show.remembered.repeat(r.feed)
	case far.Status == record.Pass && slices.ContainsFunc(r.feed.state().Stages, hasNotPassed):
		return couldNotRun(record.CodeRunnerFailed.Errorf("runner %s reported a pass, but not of every stage", name))
	case far.Status == record.Interrupted && ctx.Err() != nil:
		return r.verdict(ctx, context.Cause(ctx))
	case far.Status == record.Interrupted && syscall.Signal(far.Signal) == syscall.SIGINT: // typed to a stage
		o.signal = far.Signal
	case far.Status == record.Pass:
		o.problem = nil
	case !slices.Contains([]record.Status{record.Fail, record.Timeout, record.Error, record.Halted}, far.Status):
		return couldNotRun(record.CodeRunnerFailed.Errorf(
			"runner %s stopped the run, as it does at a time limit or a shutdown. To go on: devtask resume %s",
			name, r.plan.ID))
	}
	return o
}

// cutOff words a failure between the two ends.
func (r run) cutOff(link *remote.Link, err error, mayHaveWork bool) error {
	if problem, isKnown := errors.AsType[*record.Problem](err); isKnown && problem.Code == record.CodeNotSaved {
		return err
	}
	runner, next := *r.plan.Runner, "Nothing was run"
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
