package remote

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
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

// exitPatience is how long an engine's tool gets to end by itself.
const exitPatience = 15 * time.Second

// Dialer starts links to one runner.
type Dialer struct {
	Tools
	Runner config.Runner
	// Home is devtask's folder, which has a note of what a link has made until that is removed.
	Home   disk.Area
	Binary Binary
	// Node is set to go back to one machine of a cluster.
	Node string
	// Container is set to go back to the container or Job of an earlier link.
	Container string
	// Progress gets a line while a runner is waited for. It may be nil.
	Progress func(string)
}

// Link is one far end.
type Link struct {
	Hello Hello
	// Notice is something to tell the user once, or empty.
	Notice string
	// Container names the container or Job, for an engine that makes one.
	Container string

	runner  config.Runner
	session *yamux.Session
	tool    *proc.Process
	input   *os.File
	said    *proc.Tail
	kill    context.CancelFunc
	remove  func() error
	closing func() error

	supplies supplies
}

// Dial returns a link that must be closed. An error of its own is a *Failure, or ErrGone.
func (d Dialer) Dial(ctx context.Context) (*Link, error) {
	if _, err := self.Path(); errors.Is(err, self.ErrNoRoles) { // the worker may be a copy of this program
		return nil, record.CodeRefused.Errorf("cannot use the runner %s: %v", d.Runner.Name, err)
	}
	e := d.engineOf(d.Runner, d.Node)
	name := "devtask-" + strings.ToLower(rand.Text()[:12])
	if d.Container != "" {
		name, e.shell = d.Container, e.reenter
	}
	if e.withholds != nil {
		d.Env = slices.DeleteFunc(slices.Clone(d.Env), func(pair string) bool {
			variable, _, _ := strings.Cut(pair, "=")
			return e.withholds(variable)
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
	if e.isShared { // nothing queues there
		wait = min(wait, 5*d.Runner.Timeout)
	}
	late := &Failure{
		What:   "has not started within " + text.Duration(wait),
		Mend:   "If its queue is that long, give it a longer wait",
		IsLate: true,
	}
	waiting, stop := context.WithTimeoutCause(ctx, wait, late)
	defer stop()
	remove, err := d.noteLeftover(e, name)
	if err != nil {
		return nil, err
	}
	l := &Link{runner: d.Runner, said: proc.NewTail(saidKept), remove: remove}
	if e.remove != nil {
		l.Container = name
	}
	l.supplies.sent = map[supplied]bool{}
	l.closing = sync.OnceValue(l.close)
	if err = l.start(waiting, d, e, name); err == nil {
		return l, nil
	}
	if waiting.Err() != nil {
		err = context.Cause(waiting)
	}
	if line := lastProgress.Load(); line != nil {
		late.What += " (" + *line + ")"
	}
	l.Cut()
	_ = l.Close() // a sweep tries again
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if errors.Is(err, ErrGone) {
		return nil, err
	}
	return nil, l.explain(e, err)
}

func (l *Link) start(ctx context.Context, d Dialer, e engine, name string) error {
	argv, err := e.shell(ctx, name, d.Progress)
	if err != nil {
		return err
	}
	output, err := l.launch(d.Tools, argv)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, l.kill)()
	g := greeting{to: l.input, from: bufio.NewReader(output), binary: d.Binary}
	if err = g.run(scriptFor(d.Runner, e, name)); err != nil {
		go func() { _, _ = io.Copy(io.Discard, output) }()
		if errors.Is(err, ErrCut) {
			l.awaitTool(time.Second) // for all that it has to say
		}
		return err
	}
	if g.notice != "" {
		l.Notice = fmt.Sprintf("Runner %s %s.", d.Runner.Name, g.notice)
	}
	l.session = nearSession(g.from, l.input, d.Runner.Timeout)
	go func() {
		<-l.session.CloseChan()
		_ = output.Close()
	}()
	first, err := l.session.Accept()
	if err != nil {
		return ErrCut
	}
	l.Hello, _, err = NewChannel[Hello, Hello](first).Receive()
	if err == nil && l.Hello.Problem != "" {
		err = refusal(text.Safe(l.Hello.Problem), text.Safe(l.Hello.Mend))
	}
	return err
}

// launch starts the engine's tool, which outlives the context of any one run.
func (l *Link) launch(t Tools, argv []string) (io.ReadCloser, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	output, stdout := io.Pipe()
	life, kill := context.WithCancel(context.Background())
	l.input, l.kill = input, kill
	l.tool, err = t.Procs.Start(life, proc.Spec{
		Argv: argv, Dir: t.Dir, Env: t.Env, Stdin: stdin, Stdout: stdout, Stderr: l.said, Grace: 2 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	go func() {
		l.tool.Wait()
		_ = stdout.Close()
		_ = input.Close()
	}()
	return output, nil
}

func (l *Link) awaitTool(patience time.Duration) {
	select {
	case <-l.tool.Done():
	case <-time.After(patience):
	}
}

// Open opens a channel with its first order.
func (l *Link) Open(first Order) (*ClientChannel, error) {
	stream, err := l.session.Open()
	if err != nil {
		return nil, ErrCut
	}
	channel := NewChannel[Report, Order](stream)
	return channel, channel.Send(first)
}

// IsLost reports whether the link has ended.
func (l *Link) IsLost() bool { return l.session.IsClosed() }

// LastWords are those of the engine's tool, once the link is lost.
func (l *Link) LastWords() string {
	l.awaitTool(100 * time.Millisecond)
	return gist(l.said.String())
}

// CutIfSilent does not wait out the runner's whole timeout, for a user who is in a hurry.
func (l *Link) CutIfSilent() {
	const patience = 3 * time.Second
	timer := time.AfterFunc(patience, l.Cut)
	if _, err := l.session.Ping(); err == nil {
		timer.Stop()
	}
}

// Cut ends the link without a word.
func (l *Link) Cut() {
	if l.session != nil {
		_ = l.session.Close()
	}
	if l.kill != nil {
		l.kill()
	}
}

// Close lets the far end finish, and removes the link's container or Job unless that holds work.
func (l *Link) Close() error { return l.closing() }

func (l *Link) close() error {
	isClean := l.session != nil && !l.session.IsClosed()
	if l.input != nil {
		_ = l.input.Close()
	}
	if l.tool != nil {
		if isClean {
			l.awaitTool(exitPatience)
		}
		l.Cut()
		l.tool.Wait()
		l.tool.Close()
	}
	return l.remove()
}
