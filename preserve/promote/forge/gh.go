package forge

import (
	"cmp"
	"context"
	"encoding/json"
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

// pr runs `gh pr` on the base repository.
func (r Route) pr(ctx context.Context, input string, args ...string) (string, error) {
	args = append([]string{"pr"}, args...)
	if r.base.host != "" {
		args = append(args, "--repo", r.base.String())
	}
	return r.gh(ctx, input, args...)
}

// graphQL sends a query to the base's host, and returns the value at a path of the answer.
func (r Route) graphQL(ctx context.Context, query string, variables map[string]any, path string) (string, error) {
	request, _ := json.Marshal(map[string]any{"query": query, "variables": variables}) // they are only text
	out, err := r.gh(ctx, string(request), "api", "graphql", "--hostname", r.base.host, "--input", "-", "--jq", path)
	return strings.TrimSpace(out), err
}

// gh returns what gh prints.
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
	argv := append([]string{"gh"}, args...)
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
		said = cmp.Or(said, fmt.Sprintf("gh %s %s ended with %d", args[0], args[1], result.ExitCode))
		return "", &ghError{said, result.ExitCode}
	case proc.Timeout:
		return "", fmt.Errorf("gh %s %s did not end within %s", args[0], args[1], text.Duration(ghTimeout))
	default:
		return "", cmp.Or(result.Err, context.Cause(ctx))
	}
}

// noLoginWouldHelp reports whether gh failed because it found no repository. It asks for a login before it
// looks at the remotes, so it is run again with a placeholder token. Without a repository it has no host to
// send that to.
func (r Route) noLoginWouldHelp(ctx context.Context, err error) bool {
	failure, failed := errors.AsType[*ghError](err)
	if failed && failure.exitCode == ghNeedsLogin && r.clone.Env.Get("GH_REPO") == "" {
		r.clone.Env = r.clone.Env.With("GH_TOKEN=placeholder")
		_, err = r.pr(ctx, "", "list")
		failure, failed = errors.AsType[*ghError](err)
	}
	return failed && failure.exitCode != ghNeedsLogin
}
