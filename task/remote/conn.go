package remote

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/self"
	"devtask/internal/text"
	"devtask/task/record"
)

// exitTimeout is how long an engine's tool may take to exit by itself.
const exitTimeout = 15 * time.Second

// Dialer starts connections to one runner.
type Dialer struct {
	Tools
	Runner config.Runner
	// Home is devtask's state directory, where containers and Jobs are recorded until they are removed.
	Home   disk.Area
	Binary Binary
	// Node, if set, selects one machine of a cluster.
	Node string
	// Container, if set, is the existing container or Job to reconnect to.
	Container string
	// Progress, if set, gets status lines while the runner starts.
	Progress func(string)
}

// Conn is a connection to one worker.
type Conn struct {
	Hello Hello
	// Notice is something to tell the user once, or empty.
	Notice string
	// Container names the container or Job, for an engine that makes one.
	Container string

	runner  config.Runner
	session *yamux.Session
	tool    *proc.Process
	input   *os.File
	stderr  *proc.Tail
	kill    context.CancelFunc
	remove  func() error
	closing func() error

	pushes pushes
}

// Dial starts a worker, and returns a connection that must be closed. If the runner does not start, the
// error is a *Failure or ErrGone.
func (d Dialer) Dial(ctx context.Context) (*Conn, error) {
	if _, err := self.Path(); errors.Is(err, self.ErrNoRoles) { // the worker may be a copy of this program
		return nil, record.CodeRefused.Errorf("cannot use the runner %s: %v", d.Runner.Name, err)
	}
	e := d.engineOf(d.Runner, d.Node)
	name := "devtask-" + strings.ToLower(rand.Text()[:12])
	if d.Container != "" {
		name, e.shell = d.Container, e.reconnect
	}
	if e.hidesVariable != nil {
		d.Env = slices.DeleteFunc(slices.Clone(d.Env), func(pair string) bool {
			variable, _, _ := strings.Cut(pair, "=")
			return e.hidesVariable(variable)
		})
	}
	var lastProgress atomic.Pointer[string]
	show := d.Progress
	d.Progress = func(line string) {
		lastProgress.Store(&line)
		if show != nil {
			show(line)
		}
	}
	wait := d.Runner.Wait
	if e.isShared { // such an engine has no queue
		wait = min(wait, 5*d.Runner.Timeout)
	}
	late := &Failure{
		What:   "has not started within " + text.Duration(wait),
		Fix:    "If its queue is that long, give it a longer wait",
		IsLate: true,
	}
	waiting, stop := context.WithTimeoutCause(ctx, wait, late)
	defer stop()
	remove, err := d.trackContainer(e, name)
	if err != nil {
		return nil, err
	}
	c := &Conn{runner: d.Runner, stderr: proc.NewTail(stderrKept), remove: remove}
	if e.remove != nil {
		c.Container = name
	}
	c.pushes.sent = map[pushedCommit]bool{}
	c.closing = sync.OnceValue(c.close)
	if err = c.start(waiting, d, e, name); err == nil {
		return c, nil
	}
	if waiting.Err() != nil {
		err = context.Cause(waiting)
	}
	if line := lastProgress.Load(); line != nil {
		late.What += " (" + *line + ")"
	}
	c.Abort()
	_ = c.Close() // a sweep tries again
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if errors.Is(err, ErrGone) {
		return nil, err
	}
	return nil, c.explain(e, err)
}

func (c *Conn) start(ctx context.Context, d Dialer, e engine, name string) error {
	argv, err := e.shell(ctx, name, d.Progress)
	if err != nil {
		return err
	}
	output, err := c.launch(d.Tools, argv)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.kill)()
	g := handshake{to: c.input, from: bufio.NewReader(output), binary: d.Binary}
	if err = g.run(scriptFor(d.Runner, e, name)); err != nil {
		go func() { _, _ = io.Copy(io.Discard, output) }()
		if errors.Is(err, ErrConnectionLost) {
			c.awaitTool(time.Second) // so that its stderr is complete
		}
		return err
	}
	if g.notice != "" {
		c.Notice = fmt.Sprintf("Runner %s %s.", d.Runner.Name, g.notice)
	}
	c.session = clientSession(g.from, c.input, d.Runner.Timeout)
	go func() {
		<-c.session.CloseChan()
		_ = output.Close()
	}()
	first, err := c.session.Accept()
	if err != nil {
		return ErrConnectionLost
	}
	c.Hello, _, err = NewChannel[Hello, Hello](first).Receive()
	if err == nil && c.Hello.Problem != "" {
		err = newFailure(text.Safe(c.Hello.Problem), text.Safe(c.Hello.Fix))
	}
	return err
}

// launch starts the engine's tool, which outlives the context of any one run.
func (c *Conn) launch(t Tools, argv []string) (io.ReadCloser, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	output, stdout := io.Pipe()
	life, kill := context.WithCancel(context.Background())
	c.input, c.kill = input, kill
	c.tool, err = t.Procs.Start(life, proc.Spec{
		Argv: argv, Dir: t.Dir, Env: t.Env, Stdin: stdin, Stdout: stdout, Stderr: c.stderr, Grace: 2 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	go func() {
		c.tool.Wait()
		_ = stdout.Close()
		_ = input.Close()
	}()
	return output, nil
}

func (c *Conn) awaitTool(timeout time.Duration) {
	select {
	case <-c.tool.Done():
	case <-time.After(timeout):
	}
}

// Open opens a channel, and sends its first request.
func (c *Conn) Open(first Request) (*ClientChannel, error) {
	stream, err := c.session.Open()
	if err != nil {
		return nil, ErrConnectionLost
	}
	channel := NewChannel[Report, Request](stream)
	return channel, channel.Send(first)
}

// IsLost reports whether the connection has ended.
func (c *Conn) IsLost() bool { return c.session.IsClosed() }

// LastStderr returns the last lines that the engine's tool printed. Call it once the connection is lost.
func (c *Conn) LastStderr() string {
	c.awaitTool(100 * time.Millisecond)
	return lastLines(c.stderr.String())
}

// AbortIfSilent aborts the connection unless the worker answers a ping soon. After a second Ctrl-C, the
// runner's whole timeout would be too long.
func (c *Conn) AbortIfSilent() {
	const timeout = 3 * time.Second
	timer := time.AfterFunc(timeout, c.Abort)
	if _, err := c.session.Ping(); err == nil {
		timer.Stop()
	}
}

// Abort ends the connection at once.
func (c *Conn) Abort() {
	if c.session != nil {
		_ = c.session.Close()
	}
	if c.kill != nil {
		c.kill()
	}
}

// Close lets the worker finish, and removes the connection's container or Job unless that holds work.
func (c *Conn) Close() error { return c.closing() }

func (c *Conn) close() error {
	isClean := c.session != nil && !c.session.IsClosed()
	if c.input != nil {
		_ = c.input.Close()
	}
	if c.tool != nil {
		if isClean {
			c.awaitTool(exitTimeout)
		}
		c.Abort()
		c.tool.Wait()
		c.tool.Close()
	}
	return c.remove()
}

// Failure is the error of a runner that could not be started.
type Failure struct {
	// What completes a sentence that begins with the runner's name. Fix says what to do.
	Runner, What, Fix string
	// IsLate is set if the runner may only be busy.
	IsLate bool
}

func newFailure(what, fix string) *Failure { return &Failure{What: what, Fix: fix} }

func (f *Failure) Error() string { return fmt.Sprintf("runner %s %s. %s", f.Runner, f.What, f.Fix) }

// Unwrap returns the problem that sets the exit code.
func (f *Failure) Unwrap() error { return record.CodeRunnerFailed.Errorf("%s", f.Error()) }

// explain turns the error of a connection that did not start into a Failure.
func (c *Conn) explain(e engine, err error) error {
	stderr := c.stderr.String()
	if e.explain != nil && errors.Is(err, ErrConnectionLost) {
		err = cmp.Or(e.explain(stderr), err)
	}
	failure, isKnown := errors.AsType[*Failure](err)
	switch {
	case isKnown:
	case errors.Is(err, exec.ErrNotFound):
		tool, _, _ := strings.Cut(err.Error(), ":")
		tool = strings.Replace(tool, "docker", "docker or podman", 1)
		failure = newFailure("needs "+tool+", which was not found", "Install it, or add it to PATH")
	case errors.Is(err, ErrConnectionLost):
		failure = c.unreachable(cmp.Or(lastLines(stderr), "its command ended with no output"))
	default:
		failure = c.unreachable(err.Error())
	}
	failure.Runner = c.runner.Name
	return failure
}

func (c *Conn) unreachable(why string) *Failure {
	fix := "Make its tool work by hand, without a prompt"
	if c.runner.Engine == config.EngineSSH {
		fix = "This must work without a prompt: ssh " + text.Safe(text.Quote(c.runner.Words...)) + " true"
	}
	return newFailure("cannot be reached: "+why, fix)
}
