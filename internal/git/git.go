// Package git builds every git command that devtask runs. Its own calls
// behave the same whatever the user's settings, hooks and environment are, and
// none of them writes the user's index. They log in as plain git would, except
// that they have no terminal. A push and a pull are plain git throughout.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"devtask/internal/proc"
)

type (
	// Commit is a commit's id.
	Commit string
	// Tree is a tree's id, or the name of a commit's tree.
	Tree string
	// Ref is a ref's full name.
	Ref string
)

// Short is the id as people quote it.
func (c Commit) Short() string { return string(c[:min(len(c), 7)]) }

// IsID reports whether it is a whole id, and so no option, name or range.
func (c Commit) IsID() bool {
	return (len(c) == 40 || len(c) == 64) && strings.Trim(string(c), "0123456789abcdef") == ""
}

// Tree names the commit's tree, for any command that takes one.
func (c Commit) Tree() Tree { return Tree(c + "^{tree}") }

// Branch is the ref of a local branch.
func Branch(name string) Ref { return Ref("refs/heads/" + name) }

const (
	commandTimeout = time.Hour
	stopGrace      = 2 * time.Second
	stderrKept     = 8 << 10
)

// Client runs git.
type Client struct {
	runner *proc.Runner
	env    proc.Env
	// inherited still has the variables that point at one repository.
	inherited proc.Env
	// attended is set while someone waits for the calls, and terminal if they have one.
	attended bool
	terminal *os.File
}

// NewClient returns a client that runs git in the environment env.
func NewClient(runner *proc.Runner, env proc.Env) *Client {
	// A relative PATH entry would let a worktree supply git's helpers.
	isRelative := func(dir string) bool { return !filepath.IsAbs(dir) }
	path := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), isRelative)
	clean := userEnv(env).
		Without("GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF", "GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS",
			"GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_REDIRECT_STDERR").
		With("PATH="+strings.Join(path, ":"), "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0",
			"GIT_FLUSH=0", "LC_ALL=C")
	return &Client{runner: runner, env: clean, inherited: env}
}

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

// safeSettings turn off whatever runs other code, hides an edit, or writes
// outside the index that we name.
func safeSettings() []string {
	return []string{
		"core.fsmonitor=false", "core.ignoreStat=false", "core.safecrlf=false", "core.untrackedCache=false",
		"core.splitIndex=false", "core.trustctime=true", "core.checkStat=default", "core.sparseCheckout=false",
		"index.sparse=false", "submodule.recurse=false", "gc.auto=0", "maintenance.auto=false", "color.ui=false",
		"log.showSignature=false", "i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8", "core.quotePath=false",
		"core.hooksPath=/dev/null", "hook.reference-transaction.enabled=false", "hook.post-index-change.enabled=false",
		"hook.post-checkout.enabled=false",
	}
}

// Error is a git command that did not succeed.
type Error struct {
	Command string
	proc.Result
	Stderr string
}

func (e *Error) Error() string {
	switch {
	case e.Status == proc.Timeout:
		return "git " + e.Command + " made no progress and was stopped"
	case e.Status == proc.Interrupted:
		return "git " + e.Command + " was interrupted"
	case e.Err != nil:
		return e.Err.Error()
	}
	var reasons []string
	for _, line := range strings.FieldsFunc(e.Stderr, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.HasPrefix(line, "Please make sure") { // the same advice follows every failed fetch
			break
		}
		if !isChatter(line) && len(reasons) < 3 {
			reason := strings.TrimRight(strings.TrimSpace(line), ".")
			reason = strings.TrimPrefix(reason, "fatal: ")
			reasons = append(reasons, strings.TrimPrefix(reason, "error: "))
		}
	}
	if len(reasons) == 0 {
		return fmt.Sprintf("git %s exited with %d", e.Command, e.ExitCode)
	}
	return "git " + e.Command + ": " + strings.Join(reasons, "; ")
}

// isChatter reports whether a line of git's is advice or progress.
func isChatter(line string) bool {
	chatter := regexp.MustCompile(`^hint:|% \(\d+/|^(remote: )?(Enumerating objects|Total \d|Delta compression)`)
	return chatter.MatchString(line)
}

func (e *Error) Unwrap() error { return e.Err }

// metAnotherRun reports a failure that passes by itself. Git reads every worktree
// and ref, and dies on one that another run is just removing: its admin folder, or
// a pin whose commit a concurrent gc has pruned.
func (e *Error) metAnotherRun() bool {
	return strings.Contains(e.Stderr, "worktrees/devtask-") || strings.Contains(e.Stderr, "bad object refs/devtask/")
}

// saidNo tells an answer, such as "not an ancestor", from a failure.
func saidNo(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Status == proc.Fail && failure.ExitCode == 1
}

// call is one command. Its output is returned, unless it has a sink.
type call struct {
	args     []string
	input    []byte
	stdin    io.Reader
	sink     io.Writer
	progress io.Writer
	stall    time.Duration
	// asUser leaves the user's settings and hooks in force.
	asUser bool
	// environment says how much of the user's environment the call gets.
	environment environment
}

func (r Repo) run(ctx context.Context, c call) (string, error) {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		out, err := r.runOnce(ctx, c)
		failure, ok := errors.AsType[*Error](err)
		if !ok || attempt == attempts || c.stdin != nil || c.sink != nil || !failure.metAnotherRun() {
			return out, err
		}
		time.Sleep(time.Duration(attempt*attempt) * 50 * time.Millisecond)
	}
}

func (r Repo) runOnce(ctx context.Context, c call) (string, error) {
	argv := []string{"git"}
	settings := r.settings
	if !c.asUser {
		settings = append(safeSettings(), settings...)
	}
	for _, setting := range settings {
		argv = append(argv, "-c", setting)
	}
	var out bytes.Buffer
	stderr := proc.NewTail(stderrKept)
	sink := &checkedWriter{to: &out}
	spec := proc.Spec{
		Argv: append(argv, c.args...), Dir: r.dir(), Env: r.environ(c.environment),
		Stdin: c.stdin, Stdout: sink, Stderr: stderr, Timeout: commandTimeout, Stall: c.stall, Grace: stopGrace,
	}
	if len(c.input) > 0 {
		spec.Stdin = bytes.NewReader(c.input)
	}
	if c.sink != nil {
		sink.to = c.sink
	}
	if c.progress != nil {
		spec.Stderr = io.MultiWriter(stderr, c.progress)
	}
	if c.environment != ownEnvironment {
		r.client.attend(&spec)
	}
	result := r.client.runner.Run(ctx, spec)
	if spec.Terminal != nil && result.Signal == syscall.SIGINT { // Ctrl-C reached git alone
		result.Status = proc.Interrupted
		result.Err = proc.Interrupt{Signal: result.Signal}
	}
	switch result.Status {
	case proc.Pass:
		return out.String(), sink.err
	case proc.Fail:
		return out.String(), &Error{Command: c.args[0], Result: result, Stderr: stderr.String()}
	default:
		return "", &Error{Command: c.args[0], Result: result, Stderr: stderr.String()}
	}
}

// checkedWriter remembers a failed write: half a patch must not pass for one.
type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	if w.err == nil {
		_, w.err = w.to.Write(data)
	}
	return len(data), nil
}

func (r Repo) do(ctx context.Context, args ...string) error {
	_, err := r.run(ctx, call{args: args})
	return err
}

func (r Repo) line(ctx context.Context, args ...string) (string, error) {
	out, err := r.run(ctx, call{args: args})
	return strings.TrimSuffix(out, "\n"), err
}

func (r Repo) feed(ctx context.Context, records []string, args ...string) (string, error) {
	if len(records) == 0 {
		return "", nil
	}
	return r.run(ctx, call{args: args, input: []byte(strings.Join(records, "\x00") + "\x00")})
}

func splitNul(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

func splitLines(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' })
}

// Version is git's version, such as "2.39.5".
func (c *Client) Version(ctx context.Context) (string, error) {
	out, err := Repo{client: c}.line(ctx, "version")
	return strings.TrimPrefix(out, "git version "), err
}

// IsNewEnough reports whether devtask can work with a version.
func IsNewEnough(version string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	return slices.Compare([]int{major, minor}, []int{2, 39}) >= 0
}
