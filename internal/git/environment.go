package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// promptTimeout is how long a person may take over a password.
const promptTimeout = time.Minute

// environment says how much of the user's environment a call gets.
type environment int

const (
	// ownEnvironment has the user's credentials, and no variable that changes git's output.
	ownEnvironment environment = iota
	// loginEnvironment adds the whole PATH, and the terminal if one is lent. It is
	// for calls that reach a remote from the checkout, and whose messages we read.
	loginEnvironment
	// plainEnvironment is what the user's own git would get, and so do their hooks.
	plainEnvironment
)

// userEnv is env as git would use it in any repository: with the settings of an
// outer `git -c`, which may hold credentials.
func userEnv(env proc.Env) proc.Env {
	return Scrub(env).With(variablesOf(env, "GIT_CONFIG_PARAMETERS")...)
}

func variablesOf(env proc.Env, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(names, name)
	})
}

func (r Repo) environ(kind environment) proc.Env {
	c := r.client
	switch kind {
	case plainEnvironment:
		// A hook that inherits GIT_DIR acts on this repository wherever it goes. So git
		// finds the repository by itself, unless the user has to name it too.
		if r.Root == "" || disk.Exists(filepath.Join(r.Root, ".git")) {
			return userEnv(c.inherited)
		}
		return userEnv(c.inherited).With(r.variables()...)
	case loginEnvironment:
		env := c.env
		if c.terminal != nil {
			env = env.Without("GIT_TERMINAL_PROMPT").With(variablesOf(c.inherited, "GIT_TERMINAL_PROMPT")...)
		}
		return env.With(variablesOf(c.inherited, "PATH")...).With(r.variables()...)
	default:
		return c.env.With(r.variables()...)
	}
}

// WithTerminal is the repository for a command that the user is waiting for. Its calls
// to a remote leave time to answer a prompt, which is on terminal if that is not nil.
func (r Repo) WithTerminal(terminal *os.File) Repo {
	client := *r.client
	client.interactive = true
	client.terminal = terminal
	r.client = &client
	return r
}

func (c *Client) allowPrompts(spec *proc.Spec) {
	if c.interactive {
		spec.Terminal = c.terminal
		spec.Stall = max(spec.Stall, promptTimeout)
	}
}

// runPlain runs git as the user would. Its messages are in their language and
// mixed with those of their hooks, so they are passed on whole and never read.
func (r Repo) runPlain(ctx context.Context, args ...string) error {
	stdout := proc.NewTail(stderrKept)
	_, err := r.run(ctx, call{args: args, sink: stdout, stall: pushStall, asUser: true, environment: plainEnvironment})
	if failure, ok := errors.AsType[*Error](err); ok && failure.Status == proc.Fail {
		return &verboseError{failure: failure, stdout: stdout.String()}
	}
	return err
}

// verboseError is a failed call with all that git, the hooks and the remote said.
type verboseError struct {
	failure *Error
	stdout  string
}

func (e *verboseError) Error() string {
	isBreak := func(c rune) bool { return c == '\n' || c == '\r' }
	lines := slices.DeleteFunc(strings.FieldsFunc(e.stdout+"\n"+e.failure.Stderr, isBreak), isNoise)
	if len(lines) == 0 {
		return e.failure.Error()
	}
	return "git " + e.failure.Command + " said:\n  " + strings.TrimRight(strings.Join(lines, "\n  "), ". ")
}

func (e *verboseError) Unwrap() error { return e.failure }

// Scrub removes the variables with which git ties a hook to one repository,
// index and commit. Left in, they aim a task's git at the user's checkout.
func Scrub(env proc.Env) proc.Env {
	_, inHook := env.Lookup("GIT_INDEX_FILE")
	env = env.Without(
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_OBJECT_DIRECTORY",
		"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_GRAFT_FILE", "GIT_INDEX_FILE",
		"GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_PREFIX", "GIT_INTERNAL_SUPER_PREFIX",
		"GIT_SHALLOW_FILE", "GIT_COMMON_DIR", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
	)
	if inHook {
		env = env.Without("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
	}
	return env
}
