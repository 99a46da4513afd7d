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

// receiver saves what a worker sends back. It does not trust that, and writes only the run's directory and result.
type receiver struct {
	feed    *runstate.Feed
	home    disk.Area
	repo    *project.Repo
	pending remote.PendingRun
	paths   pathMap
	// resumedDir is the directory of the run being resumed, whose artifacts are carried over.
	resumedDir string
	// isSweep is set for a sweep, which may repeat a receive that was partly done.
	isSweep bool
}

func (r Run) newReceiver(conn *remote.Conn, sent payload) receiver {
	return receiver{
		feed: r.Feed, home: r.Project.Home, repo: r.Repo, resumedDir: r.Plan.Earlier.Dir,
		paths: pathMap{dir: r.Feed.Dir(), checkout: r.UserCheckout()},
		pending: remote.PendingRun{
			Runner: *r.Plan.Runner, Repo: sent.push.Place, Dir: r.Plan.Place.Project,
			Host: conn.Hello.Host, Node: conn.Hello.Node, Container: conn.Container,
			Outputs: r.Rooted(r.Plan.Outputs.Globs),
		},
	}
}

// dropPending records that the worker no longer holds anything of the run.
func (rc receiver) dropPending() { _ = remote.DropPending(rc.home, rc.feed.ID) }

// receive saves the result and checks it, and only then lets the worker delete its copy. It ignores cancellation.
func (rc receiver) receive(
	ctx context.Context, channel *remote.ClientChannel, end *remote.End, o runstate.Outcome,
) (runstate.Outcome, error) {
	ctx = context.WithoutCancel(ctx)
	theirs := end.Record
	if theirs.Worktree != "" || theirs.Result != nil && theirs.Result.Commit == "" && theirs.Result.Patch != "" {
		why := "no commit could be made"
		if theirs.Error != nil {
			why = theirs.Error.Message
		}
		return o, fmt.Errorf("its work is in %s there, and cannot be sent: %s",
			text.Safe(cmp.Or(theirs.Worktree, theirs.Dir)), text.Safe(why))
	}
	var filesErr error
	err := rc.feed.Step(record.StepReceive, func() (err error) {
		if o, err = rc.receiveObjects(ctx, channel, end, o); err != nil {
			return err
		}
		o, filesErr = rc.receiveFiles(ctx, channel, end, o)
		if filesErr != nil {
			o = rc.withoutFiles(o, filesErr)
		}
		o, err = rc.save(ctx, end, o)
		return err
	})
	if err != nil || filesErr != nil {
		return o, err
	}
	// If the record cannot be stored, the worker must keep its copy.
	o.IsReceived = true
	storeErr := rc.feed.Store.Save(rc.feed.Final(o))
	if storeErr == nil && o.Result != nil {
		storeErr = rc.feed.Store.Sync(rc.feed.ID)
	}
	if storeErr == nil {
		rc.acknowledge(channel)
	}
	return o, nil
}

// acknowledge lets the worker delete the run. If the connection is lost, the next sweep repeats it.
func (rc receiver) acknowledge(channel *remote.ClientChannel) {
	crash.Point("before the receipt")
	if channel.Send(remote.Request{Received: true}) != nil {
		return
	}
	for {
		report, err := remote.Expect(channel)
		if err != nil {
			return
		}
		if report.Done {
			rc.dropPending()
			return
		}
	}
}

func (rc receiver) receiveObjects(
	ctx context.Context, channel *remote.ClientChannel, end *remote.End, o runstate.Outcome,
) (runstate.Outcome, error) {
	pack, size, err := channel.ReceiveFile(string(rc.home))
	if err != nil || pack == nil {
		return o, err
	}
	defer pack.Close()
	o.NewData += size
	if err = rc.repo.Durable().Unpack(ctx, pack, true); err == nil {
		return o, nil
	}
	kept, theirs := filepath.Join(rc.feed.Dir(), "refused.pack"), end.Record.Result
	copyPack := func(w io.Writer) error {
		_, copyErr := io.Copy(w, io.NewSectionReader(pack, 0, size))
		return copyErr
	}
	if theirs == nil || !theirs.Commit.IsID() || disk.WriteDurably(kept, copyPack) != nil {
		return o, err
	}
	return o, record.CodeNotSaved.Errorf("git did not take the result from runner %s: %v. To take it unchecked: "+
		"git unpack-objects < %s && git branch wip/%s %s",
		rc.pending.Runner.Name, text.Safe(err.Error()), text.Quote(kept), rc.feed.ID, theirs.Commit)
}

// save builds the result locally from the received commits, and checks it against the guards.
func (rc receiver) save(ctx context.Context, end *remote.End, o runstate.Outcome) (runstate.Outcome, error) {
	now, theirs := rc.feed.State(), end.Record
	base := now.Base.Commit
	received := preserve.RemoteResult{Head: base, Files: base}
	if theirs.Result != nil && theirs.Result.Commit != "" {
		received = preserve.RemoteResult{Head: end.Head, Files: theirs.Result.Commit}
	}
	if !received.Head.IsID() || !received.Files.IsID() {
		return o, errors.New("it has named no commit")
	}
	if !slices.ContainsFunc(now.AllStages(), func(s record.Stage) bool { return s.Log != "" }) && theirs.Result == nil {
		return o, nil // no command has run
	}
	scratch, remove, err := rc.home.Scratch()
	if err != nil {
		return o, err
	}
	defer remove()
	request := finish.SaveRequest(now, rc.repo, &checkout.Checkout{
		Run: string(now.ID), State: scratch, Base: base, Snapshot: now.Base.Snapshot, Jail: now.Call.Jailed,
	})
	request.Repeat = rc.isSweep
	rules := guard.Judge{Repo: rc.repo.Repo, Start: base, Dir: now.Call.Folder, Guards: plan.GuardsOf(now)}
	request.Judge = func(work preserve.Work) preserve.Label {
		switch problem := rules.Violation(ctx, work); {
		case problem == nil:
		case rc.isSweep: // the verdict is stored already
			o.GuardBroken = true
			guard.WarnOnce(rc.feed, problem)
		case o.Status != record.Halted:
			o = guard.Overrule(rc.feed, o, problem)
		}
		return o.Label(rc.feed.State())
	}
	saved, err := preserve.Receive(ctx, request, received)
	rc.feed.NoticeAll(saved.Notices)
	rc.feed.WarnAll(saved.Warnings)
	if err == nil {
		saved.Extras, err = rc.keepExtras(ctx, end, now)
	}
	return o.WithResult(saved), err
}

// keepExtras keeps what a result's commit cannot hold, and the checkpoint.
func (rc receiver) keepExtras(ctx context.Context, end *remote.End, now record.Run) (extras []string, err error) {
	for _, name := range preserve.ExtraNames() {
		if path := filepath.Join(now.Dir, name); disk.Exists(path) {
			extras = append(extras, path)
		}
	}
	pin := func(name string, commit git.Commit) error {
		if !commit.IsID() {
			return errors.New("it has named no commit")
		}
		return rc.repo.Durable().Hiding(now.Base.Snapshot ||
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
	// A resume uses a checkpoint only under the same conditions, and a worker's never match local ones. A
	// checkpoint without conditions would skip that check.
	if c.Conditions == (record.Conditions{}) {
		return extras, err
	}
	if pinErr := pin("checkpoint-"+strconv.Itoa(len(c.Passed)), c.Commit); pinErr == nil {
		rc.feed.Emit(record.Event{Type: record.CheckpointTaken, Checkpoint: c})
	}
	return extras, err
}
