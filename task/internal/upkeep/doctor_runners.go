package upkeep

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"devtask/internal/text"
	"devtask/task/internal/remote"
	"devtask/task/internal/site"
	"devtask/worktree"
)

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
