package run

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
	"devtask/worktree/checkout"
)

// homecoming takes in what a far end has made. Like any task's output, that can write nothing
// but its run's folder and result.
type homecoming struct {
	feed   *feed
	home   disk.Area
	repo   *project.Repo
	ticket remote.Ticket
	naming naming
	// carried is the folder of the run whose artifacts a resume takes over.
	carried string
	// isRepeat is set for a sweep, which may come after a part of this was done.
	isRepeat bool
}

func (r run) homeFor(b base, link *remote.Link, l load) homecoming {
	return homecoming{
		feed: r.feed, home: r.proj.Home, repo: b.repo, carried: r.plan.Earlier.Dir,
		naming: naming{folder: r.feed.folder(), checkout: r.filesOfUser()},
		ticket: remote.Ticket{
			Runner: *r.plan.Runner, Place: l.supply.Place, Dir: r.plan.Place.Project,
			Host: link.Hello.Host, Node: link.Hello.Node, Container: link.Container,
			Outputs: r.rooted(r.plan.Outputs.Globs),
		},
	}
}

// forget is for a run of which the far end has nothing.
func (h homecoming) forget() { _ = remote.DropTicket(h.home, h.feed.id) }

// receive saves first, checks the save, and lets the far end delete last. Nothing interrupts it.
func (h homecoming) receive(
	ctx context.Context, channel *remote.ClientChannel, end *remote.End, o outcome,
) (outcome, error) {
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
	err := h.feed.step(record.StepReceive, func() (err error) {
		if o, err = h.takeObjects(ctx, channel, end, o); err != nil {
			return err
		}
		o, filesErr = h.takeFiles(ctx, channel, end, o)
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
	o.isReceived = true
	storeErr := h.feed.store.Save(h.feed.final(o))
	if storeErr == nil && o.result != nil {
		storeErr = h.feed.store.Sync(h.feed.id)
	}
	if storeErr == nil {
		h.dismiss(channel)
	}
	return o, nil
}

// dismiss lets the far end drop the run. If that is cut short, the next sweep says it again.
func (h homecoming) dismiss(channel *remote.ClientChannel) {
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
			h.forget()
			return
		}
	}
}

func (h homecoming) takeObjects(
	ctx context.Context, channel *remote.ClientChannel, end *remote.End, o outcome,
) (outcome, error) {
	pack, size, err := channel.ReceiveFile(string(h.home))
	if err != nil || pack == nil {
		return o, err
	}
	defer pack.Close()
	o.newData += size
	if err = h.repo.Durable().Unpack(ctx, pack, true); err == nil {
		return o, nil
	}
	kept, far := filepath.Join(h.feed.folder(), "refused.pack"), end.Record.Result
	copyPack := func(w io.Writer) error {
		_, copyErr := io.Copy(w, io.NewSectionReader(pack, 0, size))
		return copyErr
	}
	if far == nil || !far.Commit.IsID() || disk.WriteDurably(kept, copyPack) != nil {
		return o, err
	}
	return o, record.CodeNotSaved.Errorf("git did not take the result from runner %s: %v. To take it unchecked: "+
		"git unpack-objects < %s && git branch wip/%s %s",
		h.ticket.Runner.Name, text.Safe(err.Error()), text.Quote(kept), h.feed.id, far.Commit)
}

// save makes the result anew, from the files and commits that have come.
func (h homecoming) save(ctx context.Context, end *remote.End, o outcome) (outcome, error) {
	now, far := h.feed.state(), end.Record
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
	request := requestFor(now, h.repo, &checkout.Checkout{
		Run: string(now.ID), State: scratch, Base: base, Snapshot: now.Base.Snapshot, Jail: now.Call.Jailed,
	})
	request.Repeat = h.isRepeat
	rules := judge{repo: h.repo.Repo, start: base, folder: now.Call.Folder, guards: plan.GuardsOf(now)}
	request.Judge = func(work preserve.Work) preserve.Label {
		switch problem := rules.overstep(ctx, work); {
		case problem == nil:
		case h.isRepeat: // the verdict is stored already
			warnOfOverstep(h.feed, problem)
		case o.status != record.Halted:
			o = overrule(h.feed, o, problem)
		}
		return o.label(h.feed.state())
	}
	saved, err := preserve.Receive(ctx, request, arrival)
	h.feed.noticeAll(saved.Notices)
	h.feed.warnAll(saved.Warnings)
	if err == nil {
		saved.Extras, err = h.keepExtras(ctx, end, now)
	}
	return o.with(saved), err
}

// keepExtras keeps what a result's commit cannot hold, and the checkpoint.
func (h homecoming) keepExtras(ctx context.Context, end *remote.End, now record.Run) (extras []string, err error) {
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
		h.feed.emit(record.Event{Type: record.CheckpointTaken, Checkpoint: c})
	}
	return extras, err
}
