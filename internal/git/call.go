package git

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"syscall"
	"time"

	"devtask/internal/proc"
)

const (
	commandTimeout = time.Hour
	stopGrace      = 2 * time.Second
	stderrKept     = 8 << 10
)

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
		if !ok || attempt == attempts || c.stdin != nil || c.sink != nil || !failure.isTransient() {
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
		r.client.allowPrompts(&spec)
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

// feed gives a command NUL-terminated records. With none, it runs nothing.
func (r Repo) feed(ctx context.Context, records []string, args ...string) (string, error) {
	if len(records) == 0 {
		return "", nil
	}
	return r.run(ctx, call{args: args, input: []byte(strings.Join(records, "\x00") + "\x00")})
}

// query gives a command lines, and returns the lines of its answer. With none, it runs nothing.
func (r Repo) query(ctx context.Context, lines []string, args ...string) ([]string, error) {
	if len(lines) == 0 {
		return nil, nil
	}
	out, err := r.run(ctx, call{args: args, input: joinLines(lines)})
	return splitLines(out), err
}

func joinLines(lines []string) []byte {
	var input []byte
	for _, line := range lines {
		input = append(append(input, line...), '\n')
	}
	return input
}

func splitLines(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' })
}

func splitNul(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// revisions lists what is wanted, and then what is excluded with a ^ before it, as rev-list takes them.
func revisions[T ~string](wanted []T, excluded ...T) []string {
	var list []string
	for _, id := range wanted {
		list = append(list, string(id))
	}
	for _, id := range excluded {
		list = append(list, "^"+string(id))
	}
	return list
}

func asCommits(ids []string) []Commit {
	var commits []Commit
	for _, id := range ids {
		commits = append(commits, Commit(id))
	}
	return commits
}
