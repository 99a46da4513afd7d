package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"

	"devtask/internal/crash"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/run/finish"
	"devtask/task/run/guard"
	"devtask/task/run/runstate"
	"devtask/worktree/checkout"
)

// receiver takes in what a far end has made. Like any task's output, that can write nothing
// but its run's folder and result.
type receiver struct {
	feed    *runstate.Feed
	home    disk.Area
	repo    *project.Repo
	pending remote.Ticket
	paths   pathMap
	// resumedDir is the folder of the run whose artifacts a resume takes over.
	resumedDir string
	// isSweep is set for a sweep, which may come after a part of this was done.
	isSweep bool
}

func (r Run) newReceiver(link *remote.Link, l payload) receiver {
	return receiver{
		feed: r.Feed, home: r.Project.Home, repo: r.Repo, resumedDir: r.Plan.Earlier.Dir,
		paths: pathMap{dir: r.Feed.Dir(), checkout: r.UserCheckout()},
		pending: remote.Ticket{
			Runner: *r.Plan.Runner, Place: l.push.Place, Dir: r.Plan.Place.Project,
			Host: link.Hello.Host, Node: link.Hello.Node, Container: link.Container,
			Outputs: r.Rooted(r.Plan.Outputs.Globs),
		},
	}
}

// dropPending is for a run of which the far end has nothing.
func (h receiver) dropPending() { _ = remote.DropTicket(h.home, h.feed.ID) }

// receive saves first, checks the save, and lets the far end delete last. Nothing interrupts it.
func (h receiver) receive(
	ctx context.Context, channel *remote.ClientChannel, end *remote.End, o runstate.Outcome,
) (runstate.Outcome, error) {
	ctx = context.WithoutCancel(ctx)
	if far := end.Record; far.Worktree != "" || far.Result != nil && far.Result.Commit == "" && far.Result.Patch != "" {
		why := "no commit could be made"
		if far.Error != nil {
			why = far.Error.Message
		}
		return o, fmt.Errorf("its work is in %s there, and cannot be sent: %s",
			text.Safe(cmp.Or(far.Worktree, far.Dir)), text.Safe(why))
	}
	var filesErr error
	err := h.feed.Step(record.StepReceive, func() (err error) {
		if o, err = h.receiveObjects(ctx, channel, end, o); err != nil {
			return err
		}
		o, filesErr = h.receiveFiles(ctx, channel, end, o)
		if filesErr != nil {
			o = h.withoutFiles(o, filesErr)
		}
		o, err = h.save(ctx, end, o)
		return err
	})
	if err != nil || filesErr != nil {
		return o, err
	}
	// With the disk full, the far end had better keep it.
	o.IsReceived = true
	storeErr := h.feed.Store.Save(h.feed.Final(o))
	if storeErr == nil && o.Result != nil {
		storeErr = h.feed.Store.Sync(h.feed.ID)
	}
	if storeErr == nil {
		h.acknowledge(channel)
	}
	return o, nil
}

// acknowledge lets the far end drop the run. If that is cut short, the next sweep says it again.
func (h receiver) acknowledge(channel *remote.ClientChannel) {
	crash.Point("before the receipt")
	if channel.Send(remote.Order{Received: true}) != nil {
		return
	}
	for {
		report, err := remote.Expect(channel)
		if err != nil {
			return
		}
		if report.Done {
			h.dropPending()
			return
		}
	}
}

func (h receiver) receiveObjects(
	ctx context.Context, channel *remote.ClientChannel, end *remote.End, o runstate.Outcome,
) (runstate.Outcome, error) {
	pack, size, err := channel.ReceiveFile(string(h.home))
	if err != nil || pack == nil {
		return o, err
	}
	defer pack.Close()
	o.NewData += size
	if err = h.repo.Durable().Unpack(ctx, pack, true); err == nil {
		return o, nil
	}
	kept, far := filepath.Join(h.feed.Dir(), "refused.pack"), end.Record.Result
	copyPack := func(w io.Writer) error {
		_, copyErr := io.Copy(w, io.NewSectionReader(pack, 0, size))
		return copyErr
	}
	if far == nil || !far.Commit.IsID() || disk.WriteDurably(kept, copyPack) != nil {
		return o, err
	}
	return o, record.CodeNotSaved.Errorf("git did not take the result from runner %s: %v. To take it unchecked: "+
		"git unpack-objects < %s && git branch wip/%s %s",
		h.pending.Runner.Name, text.Safe(err.Error()), text.Quote(kept), h.feed.ID, far.Commit)
}

// save makes the result anew, from the files and commits that have come.
func (h receiver) save(ctx context.Context, end *remote.End, o runstate.Outcome) (runstate.Outcome, error) {
	now, far := h.feed.State(), end.Record
	base := now.Base.Commit
	arrival := preserve.RemoteResult{Head: base, Files: base}
	if far.Result != nil && far.Result.Commit != "" {
		arrival = preserve.RemoteResult{Head: end.Head, Files: far.Result.Commit}
	}
	if !arrival.Head.IsID() || !arrival.Files.IsID() {
		return o, errors.New("it has named no commit")
	}
	if !slices.ContainsFunc(now.AllStages(), func(s record.Stage) bool { return s.Log != "" }) && far.Result == nil {
		return o, nil // no command has run
	}
	scratch, remove, err := h.home.Scratch()
	if err != nil {
		return o, err
	}
	defer remove()
	request := finish.SaveRequest(now, h.repo, &checkout.Checkout{
		Run: string(now.ID), State: scratch, Base: base, Snapshot: now.Base.Snapshot, Jail: now.Call.Jailed,
	})
	request.Repeat = h.isSweep
	rules := guard.Judge{Repo: h.repo.Repo, Start: base, Dir: now.Call.Folder, Guards: plan.GuardsOf(now)}
	request.Judge = func(work preserve.Work) preserve.Label {
		switch problem := rules.Violation(ctx, work); {
		case problem == nil:
		case h.isSweep: // the verdict is stored already
			guard.WarnOnce(h.feed, problem)
		case o.Status != record.Halted:
			o = guard.Overrule(h.feed, o, problem)
		}
		return o.Label(h.feed.State())
	}
	saved, err := preserve.Receive(ctx, request, arrival)
	h.feed.NoticeAll(saved.Notices)
	h.feed.WarnAll(saved.Warnings)
	if err == nil {
		saved.Extras, err = h.keepExtras(ctx, end, now)
	}
	return o.WithResult(saved), err
}

// keepExtras keeps what a result's commit cannot hold, and the checkpoint.
func (h receiver) keepExtras(ctx context.Context, end *remote.End, now record.Run) (extras []string, err error) {
	for _, name := range preserve.ExtraNames() {
		if path := filepath.Join(now.Dir, name); disk.Exists(path) {
			extras = append(extras, path)
		}
	}
	pin := func(name string, commit git.Commit) error {
		if !commit.IsID() {
			return errors.New("it has named no commit")
		}
		return h.repo.Durable().Hiding(now.Base.Snapshot ||
			name != "strays").Pin(ctx, git.RunRef(string(now.ID), name), commit, "", now.Base.Commit)
	}
	if end.Strays != "" {
		where := string(git.RunRef(string(now.ID), "strays"))
		if now.Base.Snapshot { // they may hold uncommitted work, and are on no ref
			where = string(end.Strays)
		}
		extras = append(extras, where)
		err = pin("strays", end.Strays)
	}
	c := end.Record.Checkpoint
	if c == nil || end.Record.Status == record.Pass || !c.Head.IsID() || c.Index != "" && !git.Commit(c.Index).IsID() {
		return extras, err
	}
	// It is only built on where the conditions are the same, and those of a far end are never this machine's.
	if c.Conditions == (record.Conditions{}) {
		return extras, err
	}
	if pinErr := pin("checkpoint-"+strconv.Itoa(len(c.Passed)), c.Commit); pinErr == nil {
		h.feed.Emit(record.Event{Type: record.CheckpointTaken, Checkpoint: c})
	}
	return extras, err
}
