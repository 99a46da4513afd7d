package client

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/run/runstate"
)

// ErrRunNotFound means that the worker has no record of a run.
var ErrRunNotFound = errors.New("the runner has nothing of it")

// Collect receives the result of a run whose connection was lost. The run keeps its verdict, so it never
// becomes a pass. isNew reports whether the record has changed.
func Collect(
	ctx context.Context, proj *project.Project, conn *remote.Conn, pending remote.PendingRun, stored record.Run,
) (_ record.Run, isNew bool, err error) {
	repo, err := proj.RepoAt(ctx, stored.Call.Repo)
	if err != nil {
		return stored, false, err
	}
	channel, err := conn.Open(remote.Request{Collect: &remote.Collect{Place: pending.Repo, Run: stored.ID}})
	if err != nil {
		return stored, false, err
	}
	defer channel.Close()
	defer context.AfterFunc(ctx, channel.Cancel)()
	report, err := remote.Expect(channel)
	if err != nil || report.End == nil {
		return stored, false, cmp.Or(err, ErrRunNotFound)
	}
	theirs := report.End.Record
	rc := receiver{
		feed: runstate.ReopenFeed(stored, proj.Store), home: proj.Home, repo: repo, pending: pending, isSweep: true,
		paths: pathMap{dir: stored.Dir, workerDir: theirs.Dir, checkout: repo.Root},
	}
	defer rc.feed.Close()
	if remote.WasReceived(stored) { // only the acknowledgement was lost
		err = remote.SkipResult(channel)
		rc.acknowledge(channel)
		return stored, false, err
	}
	rc.catchUp(theirs)
	o := runstate.Outcome{
		Status: stored.Status, Category: stored.Category, Signal: stored.Signal, NewData: stored.NewData,
	}
	if stored.Error != nil {
		o.Problem = stored.Error.Code.Errorf(
			"the run was cut off from runner %s; a sweep has received its work", stored.Runner)
	}
	if o, err = rc.receive(ctx, channel, report.End, o); err != nil {
		return stored, false, err
	}
	return rc.feed.End(o), true, nil
}

// catchUp records the stages and warnings that the worker reported after the connection was lost.
func (rc receiver) catchUp(theirs record.Run) {
	takeOver := func(kind record.EventType, stages []record.Stage) {
		for _, theirs := range stages {
			if state, isKnown := rc.paths.stage(rc.feed.State(), theirs, kind); isKnown {
				rc.feed.Emit(record.Event{Type: kind, Stage: &state})
			}
		}
	}
	takeOver(record.SetupChanged, theirs.Setup)
	takeOver(record.StageChanged, theirs.Stages)
	for _, warning := range text.Few(theirs.Warnings) {
		warning = rc.paths.message(warning)
		if !slices.Contains(rc.feed.State().Warnings, warning) {
			rc.feed.Warn("%s", warning)
		}
	}
}
