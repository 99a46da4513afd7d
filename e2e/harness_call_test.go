package e2e

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// stream is output that a test can wait on.
type stream struct {
	mu      sync.Mutex
	data    []byte
	changed chan struct{}
}

func newStream() *stream { return &stream{changed: make(chan struct{}, 1)} }

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.data = append(s.data, data...)
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return len(data), nil
}

func (s *stream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.data)
}

// call is a devtask process.
type call struct {
	w              *world
	cmd            *exec.Cmd
	stdout, stderr *stream
	// exited is closed when the process has ended and all that it printed has been read.
	exited chan struct{}
	// drain, if set, waits for output that cmd.Wait does not wait for.
	drain func()
	// before is the fingerprint of checkout, which only a call that edits may change.
	before   map[string]string
	checkout string
	edits    bool
}

// prepare makes a call that has not started, so that a test can still change its command.
func (w *world) prepare(args ...string) *call {
	w.t.Helper()
	c := &call{
		w: w, cmd: w.Command(w.dir, append([]string{w.program}, args...)...),
		stdout: newStream(), stderr: newStream(), exited: make(chan struct{}),
	}
	c.cmd.Stdout, c.cmd.Stderr, c.before = c.stdout, c.stderr, w.Fingerprint(w.checkout)
	c.checkout, c.edits = w.checkout, w.asksForAnEdit(args)
	return c
}

func (c *call) start() *call {
	c.w.t.Helper()
	c.w.mu.Lock()
	defer c.w.mu.Unlock()
	require.NoError(c.w.t, c.cmd.Start())
	c.w.open = append(c.w.open, c)
	go func() {
		_ = c.cmd.Wait()
		if c.drain != nil {
			c.drain()
		}
		close(c.exited)
	}()
	return c
}

func (w *world) start(args ...string) *call { return w.prepare(args...).start() }

func (c *call) output() string { return c.stdout.String() + c.stderr.String() }

// awaitCount waits until devtask has printed something so many times.
func (c *call) awaitCount(text string, count int) *call {
	c.w.t.Helper()
	for deadline := time.After(patience); strings.Count(c.output(), text) < count; {
		select {
		case <-c.stdout.changed:
		case <-c.stderr.changed:
		case <-c.exited:
			require.GreaterOrEqual(c.w.t, strings.Count(c.output(), text), count,
				"devtask ended without %q:\n%s", text, c.output())
		case <-deadline:
			require.FailNow(c.w.t, "devtask never printed "+text, c.output())
		}
	}
	return c
}

func (c *call) await(text string) *call { return c.awaitCount(text, 1) }

func (c *call) signal(s syscall.Signal) *call {
	c.w.t.Helper()
	require.NoError(c.w.t, c.cmd.Process.Signal(s))
	return c
}

// userDoes changes the checkout during a call, after checking that devtask has not.
func (c *call) userDoes(script string) {
	c.w.t.Helper()
	require.Equal(c.w.t, c.before, c.w.Fingerprint(c.w.checkout))
	c.w.sh(script)
	c.before = c.w.Fingerprint(c.w.checkout)
}

// end waits for the exit, checks the fingerprint, and returns the code.
func (c *call) end() int {
	c.w.t.Helper()
	select {
	case <-c.exited:
	case <-time.After(patience):
		require.FailNow(c.w.t, "devtask did not exit", c.output())
	}
	c.settle()
	return c.cmd.ProcessState.ExitCode()
}

// exits requires an exit code, and allows leftovers.
func (c *call) exits(code int) *call {
	c.w.t.Helper()
	require.Equal(c.w.t, code, c.end(), "%v\n%s", c.cmd.Args[1:], c.output())
	return c
}

func (c *call) untouched() *call {
	c.w.t.Helper()
	require.Equal(c.w.t, c.before, c.w.Fingerprint(c.w.checkout), "the checkout was touched")
	return c
}

// finishes requires an exit code, an untouched checkout and nothing left behind.
func (c *call) finishes(code int) *call {
	c.w.t.Helper()
	c.exits(code).untouched().w.requireTidy()
	return c
}

func (c *call) says(texts ...string) *call {
	c.w.t.Helper()
	for _, text := range texts {
		require.Contains(c.w.t, c.output(), text)
	}
	return c
}

func (c *call) records() []record.Run { return decodeLines[record.Run](c) }

func (c *call) record() record.Run {
	c.w.t.Helper()
	runs := c.records()
	require.Len(c.w.t, runs, 1, c.output())
	return runs[0]
}

func decodeLines[T any](c *call) []T {
	c.w.t.Helper()
	var values []T
	for line := range strings.Lines(c.stdout.String()) {
		var value T
		require.NoError(c.w.t, json.Unmarshal([]byte(line), &value), line)
		values = append(values, value)
	}
	return values
}

// devtask makes a call that must keep every promise.
func (w *world) devtask(code int, args ...string) *call {
	w.t.Helper()
	return w.start(args...).finishes(code)
}

// run is devtask with --json, for a call with one run.
func (w *world) run(code int, args ...string) record.Run {
	w.t.Helper()
	return w.devtask(code, append([]string{"--json"}, args...)...).record()
}

// script runs a shell script as a task.
func (w *world) script(code int, script string, flags ...string) record.Run {
	w.t.Helper()
	return w.run(code, slices.Concat([]string{"exec"}, flags, []string{"--", "bash", "-ec", script})...)
}

// editing makes a call that is meant to change the checkout or its refs.
func (w *world) editing(args ...string) *call {
	w.t.Helper()
	c := w.prepare(args...).mayEdit().start().exits(0)
	w.requireTidy()
	return c
}

// printed is the words of stdout, on one line.
func (c *call) printed() string { return strings.Join(strings.Fields(c.stdout.String()), " ") }

// detach starts a run that outlives its call.
func (w *world) detach(args ...string) string {
	w.t.Helper()
	c := w.start(append([]string{"--detach"}, args...)...).exits(0)
	id, _, _ := strings.Cut(c.stdout.String(), "\n")
	return id
}

// mirrored runs a script in a mirror, and returns what it prints.
func (w *world) mirrored(script string, flags ...string) string {
	w.t.Helper()
	args := append(append([]string{"exec", "--mirror"}, flags...), "--", "bash", "-ec", script)
	return strings.TrimSpace(w.devtask(0, args...).stdout.String())
}
