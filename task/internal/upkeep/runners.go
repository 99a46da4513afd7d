package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/task/internal/plan"
	"devtask/task/internal/remote"
	"devtask/task/internal/runner"
	"devtask/task/internal/site"
	"devtask/task/record"
	"devtask/worktree"
)

// visitPatience bounds the wait of a sweep or the doctor in an engine's queue.
const visitPatience = time.Minute

func dialerFor(s *site.Site, r config.Runner, dir string, binary remote.Binary) remote.Dialer {
	r.Wait = min(r.Wait, visitPatience)
	if !disk.IsDir(dir) {
		dir = s.Project.Dir
	}
	return remote.Dialer{Tools: runner.ToolsOf(s, dir), Runner: r, Home: s.Home, Binary: binary}
}

// BringHome collects the runs that were cut off from their runners, and removes what dead calls
// have left on those. Only a sweep that was asked for does so, since it connects.
func BringHome(ctx context.Context, s *site.Site, swept *Swept) {
	c := collector{site: s, binary: remote.OwnBinary(), visits: map[string]visit{}}
	for _, id := range remote.Ticketed(s.Home) {
		if worktree.Leased(s.Home, string(id)) || ctx.Err() != nil {
			continue
		}
		run, isNew, err := c.collect(ctx, id)
		if isNew || err != nil {
			swept.Runs = slices.DeleteFunc(swept.Runs, func(orphan record.Run) bool { return orphan.ID == id })
		}
		switch {
		case isNew:
			swept.Runs = append(swept.Runs, run)
		case errors.Is(err, errWentWithDisk):
			swept.warn("What run %s had changed went with the disk of runner %s. To run it again: devtask retry %[1]s",
				id, run.Runner)
		case err != nil:
			swept.warn("The work of run %s may still be on its runner: %v. To give it up: devtask discard %[1]s",
				id, err)
		}
	}
	c.hangUp()
	swept.Warnings = append(swept.Warnings, remote.RemoveLeftovers(ctx, runner.ToolsOf(s, s.Project.Dir), s.Home)...)
}

var errWentWithDisk = errors.New("the runner keeps no disk")

// collector connects once to each machine.
type collector struct {
	site   *site.Site
	binary remote.Binary
	visits map[string]visit
}

type visit struct {
	link *remote.Link
	err  error
}

// connect returns the link to a ticket's machine. One that could not be reached is not tried again.
func (c collector) connect(ctx context.Context, ticket remote.Ticket) (*remote.Link, error) {
	key := plan.Hash(ticket.Runner) + ticket.Node
	v, isTried := c.visits[key]
	if !isTried {
		dialer := dialerFor(c.site, ticket.Runner, ticket.Dir, c.binary)
		dialer.Node = ticket.Node
		v.link, v.err = dialer.Dial(ctx)
		c.visits[key] = v
	}
	return v.link, v.err
}

func (c collector) hangUp() {
	for _, v := range c.visits {
		if v.link != nil {
			_ = v.link.Close() // it has made nothing
		}
	}
}

// collect fetches the work of one run, and drops a ticket that can lead to nothing.
// isNew says that something has come home.
func (c collector) collect(ctx context.Context, id record.ID) (run record.Run, isNew bool, err error) {
	s := c.site
	ticket, release, err := remote.Claim(s.Home, id)
	if errors.Is(err, disk.ErrLocked) || errors.Is(err, fs.ErrNotExist) { // another sweep has it
		return run, false, nil
	}
	if err != nil {
		return run, false, err
	}
	defer release()
	forget := func() { _ = remote.DropTicket(s.Home, id) }
	run, err = s.Load(id)
	if errors.Is(err, fs.ErrNotExist) {
		forget()
		return run, false, nil
	}
	if err != nil {
		return run, false, err
	}
	if !remote.KeepsDisk(ticket.Runner) {
		forget()
		if remote.WasReceived(run) {
			return run, false, nil
		}
		return run, false, errWentWithDisk
	}
	link, err := c.connect(ctx, ticket)
	if err != nil {
		return run, false, err
	}
	run, isNew, err = runner.Collect(ctx, s, link, ticket, run)
	if !errors.Is(err, runner.ErrNotThere) {
		return run, isNew, err
	}
	if host := link.Hello.Host; host != ticket.Host && !remote.WasReceived(run) {
		return run, false, fmt.Errorf("it ran on %s, and %s has answered now", text.Safe(ticket.Host), text.Safe(host))
	}
	forget()
	return run, false, nil
}
