package sweep

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/remote"
	"devtask/worktree"
)

// checkRunners starts the runner that --on names, or else each of the user's, side by side. A project's
// runner is a command from the repository, which a check of a fresh clone must not run unasked.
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
			checking.Go(func() { findings[i] = checkRunner(ctx, dialerFor(proj, r, proj.Config.Dir, binary)) })
			continue
		}
		detail := "is the project's, so it was not started. To check it: " +
			text.Quote("devtask", "doctor", "--on", r.Name)
		findings[i] = Finding{"runner " + r.Name, Warning, detail, ""}
	}
	checking.Wait()
	var away []string
	for _, id := range remote.Ticketed(proj.Home) {
		if !worktree.Alive(proj.Home, string(id)) {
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
	failure, isKnown := errors.AsType[*remote.Failure](err)
	switch {
	case isKnown && failure.IsLate:
		return Finding{check, Warning, failure.What, "Its queue may be long; ask its engine."}
	case isKnown:
		return Finding{check, Broken, failure.What, failure.Mend + "."}
	case err != nil:
		return Finding{check, Warning, "was not checked: " + err.Error(), "devtask doctor"}
	}
	detail := text.Safe(fmt.Sprintf("%s, %s, git %s", link.Hello.Host, link.Hello.Platform, link.Hello.Git))
	if err := link.Close(); err != nil {
		return Finding{check, Warning, detail + "; what it made could not be removed: " + err.Error(), "devtask sweep"}
	}
	if link.Notice != "" {
		return Finding{check, Warning, detail + ". " + link.Notice, "Install this version there, or remove that one."}
	}
	return Finding{check, Healthy, detail, ""}
}
