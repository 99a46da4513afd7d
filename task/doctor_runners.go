package task

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/remote"
	"devtask/task/sweep"
	"devtask/worktree"
)

// checkRunners starts the runner that --on names, or else all of the user's, in parallel. A project's runner
// is a command from the repository, so checking a fresh clone must not run it unasked.
func checkRunners(ctx context.Context, proj *project.Project) []Finding {
	runners, binary, named := proj.Config.Runners(), remote.OwnBinary(), proj.Flags["on"]
	if named == config.Local {
		runners = nil
	} else if named != "" {
		runner, err := proj.Config.Runner(named)
		if err != nil {
			return []Finding{{"runners", Broken, err.Error(), "Name another with --on."}}
		}
		runners = []config.Runner{runner}
	}
	findings := make([]Finding, len(runners))
	var checking sync.WaitGroup
	for i, r := range runners {
		if r.IsUsers || named != "" {
			checking.Go(func() { findings[i] = checkRunner(ctx, sweep.DialerFor(proj, r, proj.Config.Dir, binary)) })
			continue
		}
		detail := "is the project's, so it was not started. To check it: " +
			text.Quote("devtask", "doctor", "--on", r.Name)
		findings[i] = Finding{"runner " + r.Name, Warning, detail, ""}
	}
	checking.Wait()
	var uncollected []string
	for _, id := range remote.PendingRuns(proj.Home) {
		if !worktree.Alive(proj.Home, string(id)) {
			uncollected = append(uncollected, string(id))
		}
	}
	if len(uncollected) > 0 {
		detail := "a runner may still have the work of " + text.List(uncollected)
		findings = append(findings, Finding{"runners", Warning, detail, "devtask sweep"})
	}
	return findings
}

func checkRunner(ctx context.Context, dialer remote.Dialer) Finding {
	check := "runner " + dialer.Runner.Name
	conn, err := dialer.Dial(ctx)
	failure, isKnown := errors.AsType[*remote.Failure](err)
	switch {
	case isKnown && failure.IsLate:
		return Finding{check, Warning, failure.What, "Its queue may be long; ask its engine."}
	case isKnown:
		return Finding{check, Broken, failure.What, failure.Fix + "."}
	case err != nil:
		return Finding{check, Warning, "was not checked: " + err.Error(), "devtask doctor"}
	}
	detail := text.Safe(fmt.Sprintf("%s, %s, git %s", conn.Hello.Host, conn.Hello.Platform, conn.Hello.Git))
	if err := conn.Close(); err != nil {
		return Finding{check, Warning, detail + "; what it made could not be removed: " + err.Error(), "devtask sweep"}
	}
	if conn.Notice != "" {
		return Finding{check, Warning, detail + ". " + conn.Notice, "Install this version there, or remove that one."}
	}
	return Finding{check, Healthy, detail, ""}
}
