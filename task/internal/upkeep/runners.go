package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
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
			swept.Warnings = append(swept.Warnings, fmt.Sprintf(
				"What run %s had changed went with the disk of runner %s. To run it again: devtask retry %[1]s",
				id,
				run.Runner,
			))
		case err != nil:
			swept.Warnings = append(swept.Warnings, fmt.Sprintf("The work of run %s may still be on its runner: %v. "+
				"To give it up: devtask discard %[1]s", id, err))
		}
	}
	for _, v := range c.visits {
		if v.link != nil {
			_ = v.link.Close() // it has made nothing
		}
	}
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

func (c collector) collect(ctx context.Context, id record.ID) (run record.Run, isNew bool, err error) {
	s := c.site
	ticket, release, err := remote.Claim(s.Home, id)
	if errors.Is(err, disk.ErrLocked) || errors.Is(err, fs.ErrNotExist) { // another sweep has it
		return run, false, nil
	} else if err != nil {
		return run, false, err
	}
	defer release()
	forget := func() { _ = remote.DropTicket(s.Home, id) }
	run, err = s.Load(id)
	if errors.Is(err, fs.ErrNotExist) {
		forget()
		return run, false, nil
	} else if err != nil {
		return run, false, err
	}
	if !remote.KeepsDisk(ticket.Runner) {
		forget()
		if remote.WasReceived(run) {
			return run, false, nil
		}
		return run, false, errWentWithDisk
	}
	key := plan.Hash(ticket.Runner) + ticket.Node
	if _, isTried := c.visits[key]; !isTried {
		dialer := dialerFor(s, ticket.Runner, ticket.Dir, c.binary)
		dialer.Node = ticket.Node
		link, dialErr := dialer.Dial(ctx)
		c.visits[key] = visit{link, dialErr}
	}
	v := c.visits[key]
	if v.err != nil {
		return run, false, v.err
	}
	run, isNew, err = runner.Collect(ctx, s, v.link, ticket, run)
	if !errors.Is(err, runner.ErrNotThere) {
		return run, isNew, err
	}
	if host := v.link.Hello.Host; host != ticket.Host && !remote.WasReceived(run) {
		return run, false, fmt.Errorf("it ran on %s, and %s has answered now", text.Safe(ticket.Host), text.Safe(host))
	}
	forget()
	return run, false, nil
}

// checkRunners starts each runner, side by side.
func checkRunners(ctx context.Context, s *site.Site) []Finding {
	runners, binary := s.Project.Runners(), remote.OwnBinary()
	findings := make([]Finding, len(runners))
	var checking sync.WaitGroup
	for i, r := range runners {
		checking.Go(func() { findings[i] = checkRunner(ctx, dialerFor(s, r, s.Project.Dir, binary)) })
	}
	checking.Wait()
	var away []string
	for _, id := range remote.Ticketed(s.Home) {
		if !worktree.Alive(s.Home, string(id)) {
			away = append(away, string(id))
		}
	}
	if len(away) > 0 {
		detail := "a runner may still have the work of " + text.List(away)
		findings = append(findings, Finding{"runners", Warning, detail, "devtask sweep"})
	}
	return findings
}

func checkRunner(ctx context.Context, dialer remote.Dialer) Finding {
	check := "runner " + dialer.Runner.Name
	link, err := dialer.Dial(ctx)
	if failure, isKnown := errors.AsType[*remote.Failure](err); isKnown && failure.IsLate {
		return Finding{check, Warning, failure.What, "Its queue may be long; ask its engine."}
	} else if isKnown {
		return Finding{check, Broken, failure.What, failure.Mend + "."}
	} else if err != nil {
		return Finding{check, Warning, "was not checked: " + err.Error(), "devtask doctor"}
	}
	detail := text.Safe(fmt.Sprintf("%s, %s, git %s", link.Hello.Host, link.Hello.Platform, link.Hello.Git))
	if err = link.Close(); err != nil {
		return Finding{check, Warning, detail + "; what it made could not be removed: " + err.Error(), "devtask sweep"}
	}
	if link.Notice != "" {
		return Finding{check, Warning, detail + ". " + link.Notice, "Install this version there, or remove that one."}
	}
	return Finding{check, Healthy, detail, ""}
}
