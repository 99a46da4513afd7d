package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
)

const (
	ghTimeout = 2 * time.Minute
	// ghNeedsLogin is an exit code that gh documents.
	ghNeedsLogin = 4
)

type ghError struct {
	message  string
	exitCode int
}

func (e *ghError) Error() string { return e.message }

// gh runs `gh pr` on the base repository, and returns what it prints.
func (r Route) gh(ctx context.Context, input string, args ...string) (string, error) {
	if r.unavailable != "" {
		return "", &UnavailableError{text.Safe(r.unavailable)}
	}
	c := r.clone
	env := git.Scrub(c.Env).Without("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG").
		With("GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1")
	if _, err := env.Find("gh", c.dir()); err != nil {
		return "", &UnavailableError{"gh is not installed"}
	}
	argv := append([]string{"gh", "pr"}, args...)
	if r.base.host != "" {
		argv = append(argv, "--repo", r.base.String())
	}
	stdout, stderr := proc.NewTail(64<<10), proc.NewTail(4<<10)
	result := c.Procs.Run(ctx, proc.Spec{
		Argv: argv, Dir: c.dir(), Env: env, Stdin: strings.NewReader(input), Stdout: stdout, Stderr: stderr,
		Timeout: ghTimeout, Grace: time.Second,
	})
	switch result.Status {
	case proc.Pass:
		return stdout.String(), nil
	case proc.Fail:
		// A warning about uncommitted changes may come before the reason, so all of it is kept.
		said := strings.TrimRight(strings.Join(strings.Fields(stderr.String()), " "), ".")
		said = cmp.Or(said, fmt.Sprintf("gh pr %s ended with %d", args[0], result.ExitCode))
		return "", &ghError{said, result.ExitCode}
	case proc.Timeout:
		return "", fmt.Errorf("gh pr %s did not end within %s", args[0], text.Duration(ghTimeout))
	default:
		return "", cmp.Or(result.Err, context.Cause(ctx))
	}
}

// noLoginWouldHelp reports whether gh failed for want of a repository. It asks for a
// login before it looks at the remotes, so it is asked again with a placeholder,
// which without a repository it has nowhere to send.
func (r Route) noLoginWouldHelp(ctx context.Context, err error) bool {
	failure, failed := errors.AsType[*ghError](err)
	if failed && failure.exitCode == ghNeedsLogin && r.clone.Env.Get("GH_REPO") == "" {
		r.clone.Env = r.clone.Env.With("GH_TOKEN=placeholder")
		_, err = r.gh(ctx, "", "list")
		failure, failed = errors.AsType[*ghError](err)
	}
	return failed && failure.exitCode != ghNeedsLogin
}
