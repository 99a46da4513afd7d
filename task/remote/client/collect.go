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

// ErrNotThere means that a runner has nothing of a run.
var ErrNotThere = errors.New("the runner has nothing of it")

// Collect brings home the work of a run whose connection was lost. The run keeps its verdict,
// so it never becomes a pass. It reports whether the record has changed.
func Collect(
	ctx context.Context, proj *project.Project, link *remote.Link, ticket remote.Ticket, stored record.Run,
) (_ record.Run, isNew bool, err error) {
	repo, err := proj.RepoAt(ctx, stored.Call.Repo)
	if err != nil {
		return stored, false, err
	}
	channel, err := link.Open(remote.Order{Collect: &remote.Collect{Place: ticket.Place, Run: stored.ID}})
	if err != nil {
		return stored, false, err
	}
	defer channel.Close()
	defer context.AfterFunc(ctx, channel.Abandon)()
	report, err := remote.Expect(channel)
	if err != nil || report.End == nil {
		return stored, false, cmp.Or(err, ErrNotThere)
	}
	far := report.End.Record
	home := receiver{
		feed: runstate.ReopenFeed(stored, proj.Store), home: proj.Home, repo: repo, pending: ticket, isSweep: true,
		paths: pathMap{dir: stored.Dir, workerDir: far.Dir, checkout: repo.Root},
	}
	defer home.feed.Close()
	if remote.WasReceived(stored) { // only the receipt was lost
		err = remote.SkipResult(channel)
		home.acknowledge(channel)
		return stored, false, err
	}
	home.catchUp(far)
	o := runstate.Outcome{Status: stored.Status, Category: stored.Category, Signal: stored.Signal, NewData: stored.NewData}
	if stored.Error != nil {
		o.Problem = stored.Error.Code.Errorf(
			"the run was cut off from runner %s; a sweep has brought its work home",
			stored.Runner,
		)
	}
	if o, err = home.receive(ctx, channel, report.End, o); err != nil {
		return stored, false, err
	}
	return home.feed.End(o), true, nil
}

// catchUp takes over what happened at the far end after the connection was lost.
func (h receiver) catchUp(far record.Run) {
	takeOver := func(kind record.EventType, stages []record.Stage) {
		for _, theirs := range stages {
			if state, isKnown := h.paths.stage(h.feed.State(), theirs, kind); isKnown {
				h.feed.Emit(record.Event{Type: kind, Stage: &state})
			}
		}
	}
	takeOver(record.SetupChanged, far.Setup)
	takeOver(record.StageChanged, far.Stages)
	for _, warning := range text.Few(far.Warnings) {
		warning = h.paths.message(warning)
		if !slices.Contains(h.feed.State().Warnings, warning) {
			h.feed.WarnAll([]string{warning})
		}
	}
}
