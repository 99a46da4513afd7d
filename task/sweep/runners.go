package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/task/plan"
	site "devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	runner "devtask/task/run"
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

// BringHome collects the runs that were cut off from their runners, deletes there those that were
// discarded, and removes what dead calls have left. Only a sweep that was asked for does so, since it connects.
func BringHome(ctx context.Context, s *site.Site, swept *Swept) {
	c := newCollector(s)
	for _, id := range remote.Ticketed(s.Home) {
		if worktree.Leased(s.Home, string(id)) || ctx.Err() != nil {
			continue
		}
		run, isNew, err := c.collect(ctx, id)
		if isNew || err != nil {
			swept.Runs = slices.DeleteFunc(swept.Runs, func(orphan record.Run) bool { return orphan.ID == id })
		}
		if isNew {
			swept.Runs = append(swept.Runs, run)
		}
		if errors.Is(err, errLost) {
			swept.warn("Runner %s no longer keeps what run %s had changed. To run it again: devtask retry %[2]s",
				run.Runner, id)
		} else if err != nil {
			swept.warn("The work of run %s may still be on its runner: %v. To give it up: devtask discard %[1]s",
				id, err)
		}
	}
	for _, id := range remote.Discarded(s.Home) {
		if err := c.discard(ctx, id); err != nil {
			swept.warn("The discarded run %s may still be on its runner: %v. To stop trying, delete %s",
				id, err, remote.ReminderOf(s.Home, id))
		}
	}
	_ = c.close() // the next step tries again, and reports it
	tools := runner.ToolsOf(s, s.Project.Dir)
	swept.Warnings = append(swept.Warnings, remote.RemoveLeftovers(ctx, tools, s.Home, "")...)
}

// DeleteOnRunner deletes a run that was marked as discarded. After an error, the next connection does.
func DeleteOnRunner(ctx context.Context, s *site.Site, id record.ID) error {
	c := newCollector(s)
	return cmp.Or(c.discard(ctx, id), c.close())
}

var errLost = errors.New("the runner no longer has it")

// collector connects once to each machine, container or pod.
type collector struct {
	site   *site.Site
	binary remote.Binary
	visits map[string]visit
}

type visit struct {
	link *remote.Link
	err  error
}

func newCollector(s *site.Site) collector {
	return collector{site: s, binary: remote.OwnBinary(), visits: map[string]visit{}}
}

// connect returns the link to a ticket's machine. One that could not be reached is not tried again.
func (c collector) connect(ctx context.Context, ticket remote.Ticket) (*remote.Link, error) {
	if remote.KeepOf(ticket.Runner) > 0 && ticket.Container == "" {
		return nil, remote.ErrGone
	}
	key := plan.Hash(ticket.Runner) + ticket.Node + ticket.Container
	v, isTried := c.visits[key]
	if !isTried {
		dialer := dialerFor(c.site, ticket.Runner, ticket.Dir, c.binary)
		dialer.Node, dialer.Container = ticket.Node, ticket.Container
		v.link, v.err = dialer.Dial(ctx)
		c.visits[key] = v
	}
	return v.link, v.err
}

func (c collector) close() (err error) {
	for _, v := range c.visits {
		if v.link != nil {
			err = errors.Join(err, v.link.Close())
		}
	}
	return err
}

// collect fetches the work of one run, and drops a ticket that can lead to nothing.
// isNew says that something has come home.
func (c collector) collect(ctx context.Context, id record.ID) (run record.Run, isNew bool, err error) {
	s := c.site
	ticket, release, err := remote.Claim(s.Home, id)
	if remote.IsTaken(err) {
		return run, false, nil
	} else if err != nil {
		return run, false, err
	}
	defer release()
	run, err = s.Load(id)
	if errors.Is(err, fs.ErrNotExist) { // its folder was deleted
		return run, false, remote.MarkDiscarded(s.Home, id)
	} else if err != nil {
		return run, false, err
	}
	isExpired := ticket.IsExpired(s.Home)
	link, err := c.connect(ctx, ticket)
	if err == nil {
		run, isNew, err = runner.Collect(ctx, s, link, ticket, run)
	}
	isGone, isNotThere := errors.Is(err, remote.ErrGone), errors.Is(err, runner.ErrNotThere)
	switch {
	case err == nil && remote.HasTicket(s.Home, id):
		return run, isNew, errors.New("not all of it has arrived, or the runner has not heard that it has")
	case !isGone && !isNotThere:
		return run, isNew, err
	case remote.WasReceived(run):
		return run, false, remote.DropTicket(s.Home, id)
	case isNotThere && link.CheckHost(ticket) != nil:
		return run, false, link.CheckHost(ticket)
	case isNotThere && !slices.ContainsFunc(run.AllStages(), func(s record.Stage) bool { return s.Log != "" }):
		return run, false, remote.DropTicket(s.Home, id) // no command has run
	case isNotThere || isExpired:
		return run, false, cmp.Or(remote.DropTicket(s.Home, id), errLost)
	default:
		return run, false, fmt.Errorf("%s was not found, so it was removed or you now use another context",
			text.Safe(ticket.Container))
	}
}

func (c collector) discard(ctx context.Context, id record.ID) error {
	home := c.site.Home
	ticket, release, err := remote.ClaimDiscarded(home, id)
	if remote.IsTaken(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer release()
	link, err := c.connect(ctx, ticket)
	if errors.Is(err, remote.ErrGone) {
		return os.Remove(remote.ReminderOf(home, id))
	} else if err != nil {
		return err
	}
	return link.Discard(ctx, home, id, ticket)
}
