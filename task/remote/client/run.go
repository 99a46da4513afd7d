// Package client is the local side of a remote run. It pushes the base to a worker, shows the worker's
// progress as if it were local, and then checks and saves the result here.
package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/memo"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/run/hints"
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
	Base        git.Commit
	IsSnapshot  bool
	Memo        *memo.Memo
	Reservation *Reservation
	// OfferDiff, if set, is called once the worker can be asked for a live diff.
	OfferDiff func(record.ID, DiffFunc)

	// The rest is as in stage.Host.
	Streams  func(record.ID, string) stage.Streams
	Borrow   func() (stage.Terminal, func())
	Panes    stage.Panes
	Keyboard chan struct{}
	Hurry    <-chan struct{}
}

// Execute runs the plan on the worker and receives its result. It returns an error only if nothing was run.
func (r Run) Execute(ctx context.Context) (runstate.Outcome, error) {
	sent, err := r.payloadFor(ctx)
	if err != nil {
		return runstate.Outcome{}, err
	}
	conn, release, err := r.connect(ctx)
	if err != nil {
		return runstate.Outcome{}, err
	}
	defer release()
	if err = r.Plan.CheckVariables(r.Project, conn.Hello.Variables); err != nil {
		return runstate.Outcome{}, err
	}
	if err = r.push(ctx, conn, sent); err != nil {
		return runstate.Outcome{}, r.connectionError(conn, err, false)
	}

	// From here on the worker may hold changes, and the pending record lets a sweep find them.
	rc := r.newReceiver(conn, sent)
	if err = rc.pending.Store(r.Project.Home, r.Plan.ID); err != nil {
		return runstate.Outcome{}, runstate.CannotRecord(err)
	}
	o, err := r.follow(ctx, conn, sent, rc)
	if err != nil {
		o = runstate.CouldNotRun(r.connectionError(conn, err, remote.IsPending(r.Project.Home, r.Plan.ID)))
		if signal := proc.SignalOf(ctx); signal != 0 {
			o.Status, o.Signal = record.Interrupted, int(signal)
		}
	}
	r.hintAtRunnerEnvironment(ctx, o)
	wantsAll := r.Plan.IsApplied() && (len(r.Plan.Outputs.Globs) == 0 || r.Plan.Outputs.AreExtra)
	if o.Status == record.Pass && wantsAll && o.Outputs != nil && len(o.Outputs.Kept) > 0 {
		o.Problem = record.CodeRefused.Errorf("--apply does not bring %s, since a runner may only write the "+
			"ignored files that the task names. Add them to its outputs", text.List(o.Outputs.Kept))
	}
	return o, nil
}

// hintAtRunnerEnvironment adds a notice if the failure may come from what the runner lacks.
func (r Run) hintAtRunnerEnvironment(ctx context.Context, o runstate.Outcome) {
	isMissing := func(s record.Stage) bool { return s.Code == record.CodeToolMissing }
	switch name := r.Plan.Runner.Name; {
	case slices.ContainsFunc(r.Feed.State().AllStages(), isMissing):
		r.Feed.Notice("That is the PATH of runner %s. To see it: devtask exec --on %[1]s -- env", name)
	case o.Status == record.Fail && r.Repo.Root != "":
		if paths := r.missingIgnored(ctx); len(paths) > 0 {
			r.Feed.Notice("The output names %s, and a runner gets none of your ignored files. "+
				"To send it, add it to workspace.copy in devtask.yaml.", text.List(paths))
		}
	}
}

// missingIgnored lists the ignored files that were not sent, and that a failed stage's output names.
func (r Run) missingIgnored(ctx context.Context) (paths []string) {
	for _, s := range r.Feed.State().AllStages() {
		if s.Status == record.Fail {
			// No directory here is the runner's worktree, whose path is only recorded for a snapshot.
			tree := cmp.Or(s.Worktree, os.DevNull)
			places := hints.Places{Checkout: r.Repo.Root, Tree: tree, Folder: r.Plan.Place.Folder}
			paths = append(paths, places.MissingIgnored(ctx, r.Repo.Repo, s)...)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		return config.Matches(r.Plan.Provided.Workspace.Copy, path)
	})
}

func (r Run) connect(ctx context.Context) (conn *remote.Conn, release func(), err error) {
	err = r.Feed.DetailedStep(record.StepConnect, func() (string, error) {
		conn, release, err = r.Reservation.take(ctx, r.Feed.Progress)
		if err != nil {
			return "", err
		}
		if conn.Notice != "" {
			r.Feed.Notice("%s", conn.Notice)
		}
		return text.Safe(conn.Hello.Host), nil
	})
	return conn, release, err
}

func (r Run) push(ctx context.Context, conn *remote.Conn, sent payload) error {
	return r.Feed.DetailedStep(record.StepSend, func() (string, error) {
		sent.push.Progress = func(size int64) { r.Feed.Progress("Sending " + text.Bytes(size)) }
		size, err := conn.Push(ctx, sent.push)
		return text.Bytes(size), err
	})
}

// follow starts the run on the worker, shows its progress, and receives its result.
func (r Run) follow(ctx context.Context, conn *remote.Conn, sent payload, rc receiver) (runstate.Outcome, error) {
	s := r.newSession(ctx, rc.paths)
	defer s.close()
	start, err := r.startRequest(ctx, sent, s.wantsPanes())
	if err != nil {
		rc.dropPending()
		return runstate.Outcome{}, err
	}
	if s.channel, err = conn.Open(remote.Request{Start: &start}); err != nil {
		return runstate.Outcome{}, err
	}
	defer s.channel.Close()
	// The worker starts nothing until the whole archive has arrived.
	uninterrupted := context.AfterFunc(ctx, s.channel.Cancel)
	err = s.channel.SendBody(func(w io.Writer) error { return remote.Archive(w, sent.files) })
	if !uninterrupted() && err == nil {
		return runstate.Outcome{}, remote.ErrConnectionLost
	}
	if err != nil {
		rc.dropPending()
		return runstate.Outcome{}, cmp.Or(context.Cause(ctx), err)
	}
	defer r.forwardInterrupts(ctx, conn, s.channel)()

	end, err := s.untilEnd()
	if !s.hasStarted && errors.As(err, new(*record.Problem)) {
		rc.dropPending()
	}
	if err != nil {
		return runstate.Outcome{}, err
	}
	s.close()
	return rc.receive(ctx, s.channel, end, r.verdictOf(ctx, end.Record, s))
}

func (r Run) forwardInterrupts(ctx context.Context, conn *remote.Conn, channel *remote.ClientChannel) (stop func()) {
	over := make(chan struct{})
	go func() {
		select {
		case <-ctx.Done():
		case <-over:
			return
		}
		// A send to a frozen worker blocks, and must not delay a second Ctrl-C.
		go func() { _ = channel.Send(remote.Request{Signal: cmp.Or(proc.SignalOf(ctx), syscall.SIGTERM)}) }()
		select {
		case <-r.Hurry:
			go func() { _ = channel.Send(remote.Request{Hurry: true}) }()
			conn.AbortIfSilent()
		case <-over:
		}
	}()
	return func() { close(over) }
}

// verdictOf accepts a failure as the worker reports it, but a pass only if every stage has passed.
func (r Run) verdictOf(ctx context.Context, theirs record.Run, s *session) runstate.Outcome {
	o := runstate.Outcome{Status: theirs.Status, Category: theirs.Category, Problem: theirs.Error}
	if theirs.MemoKey != "" {
		o.MemoKey = s.memoKey
	}
	hasNotPassed := func(s record.Stage) bool { return s.Status != record.Pass }
	switch name := r.Plan.Runner.Name; {
	case theirs.Status == record.Pass && s.remembered != nil:
		return s.remembered.Replay()
	case theirs.Status == record.Pass && slices.ContainsFunc(r.Feed.State().Stages, hasNotPassed):
		return runstate.CouldNotRun(record.CodeRunnerFailed.Errorf(
			"runner %s reported a pass, but not of every stage", name))
	case theirs.Status == record.Interrupted && ctx.Err() != nil:
		return r.Feed.Verdict(ctx, context.Cause(ctx))
	case theirs.Status == record.Interrupted && syscall.Signal(theirs.Signal) == syscall.SIGINT:
		o.Signal = theirs.Signal // Ctrl-C was typed in a stage's terminal
	case theirs.Status == record.Pass:
		o.Problem = nil
	case !slices.Contains([]record.Status{record.Fail, record.Timeout, record.Error, record.Halted}, theirs.Status):
		return runstate.CouldNotRun(record.CodeRunnerFailed.Errorf(
			"runner %s stopped the run, as it does at a time limit or a shutdown. To go on: devtask resume %s",
			name, r.Plan.ID))
	}
	return o
}

// connectionError describes a failure between client and worker, and says what to do next.
func (r Run) connectionError(conn *remote.Conn, err error, mayHaveWork bool) error {
	if problem, isKnown := errors.AsType[*record.Problem](err); isKnown && problem.Code == record.CodeNotSaved {
		return err
	}
	runner, next := *r.Plan.Runner, "Nothing was run"
	if mayHaveWork {
		limit := ""
		if keep := remote.RetentionOf(runner); keep > 0 {
			limit = " until " + time.Now().Add(keep).Format("Jan 2 15:04")
		}
		next = "The runner keeps what the task has done" + limit + ". To receive it: devtask sweep"
	}
	if !errors.Is(err, remote.ErrConnectionLost) {
		if errors.As(err, new(proc.Interrupt)) {
			return err
		}
		return record.CodeRunnerFailed.Errorf("on runner %s: %v. %s", runner.Name, err, next)
	}
	stderr := conn.LastStderr()
	if stderr != "" {
		stderr = " (" + stderr + ")"
	}
	return record.CodeConnectionLost.Errorf("the connection to runner %s was lost%s. %s", runner.Name, stderr, next)
}
