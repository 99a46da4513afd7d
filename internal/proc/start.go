package proc

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"devtask/internal/crash"
	"devtask/internal/pty"
)

// Start starts a process. Cancelling ctx ends it. The caller must Close it.
func (r *Runner) Start(ctx context.Context, spec Spec) (*Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	path, err := spec.Env.Find(spec.Argv[0], spec.Dir)
	if err != nil {
		return nil, err
	}
	p := &Process{runner: r, spec: spec, done: make(chan struct{}), restoreModes: func() {}}
	if spec.Terminal == nil {
		p.restoreModes = keepModes(spec.Stdin)
	}
	streams := stdio{process: p}
	defer streams.closeChildEnds()
	files, err := streams.connect()
	if err == nil {
		crash.Point("before " + filepath.Base(path))
		err = r.fork(p, path, files)
		crash.Point("after " + filepath.Base(path))
	}
	if err != nil {
		p.closeStreams()
		return nil, fmt.Errorf("cannot start %s: %w", spec.Argv[0], err)
	}
	p.stopTracking = spec.Group.track(p.pid)
	for _, pump := range p.pumps {
		go pump.run()
	}
	if p.input != nil {
		go func() {
			_, _ = io.Copy(p.input, spec.Stdin)
			_ = p.input.Close()
		}()
	}
	if len(p.screens) > 0 {
		go p.followScreens()
	}
	go p.supervise(ctx)
	return p, nil
}

// forking serialises forks, because a child inherits its group's id through a resource limit of this whole
// process. It is not in Runner, since a program may have several.
var forking sync.Mutex

func (r *Runner) fork(p *Process, path string, files []uintptr) (err error) {
	// A new session has no terminal to prompt on, and gets Ctrl-C only when devtask forwards it.
	attr := &syscall.SysProcAttr{Setsid: true, Setctty: p.keys != nil}
	if tty := p.spec.Terminal; tty != nil {
		p.terminal = lendTerminal(tty)
		attr = &syscall.SysProcAttr{Setpgid: true, Foreground: p.terminal.ours, Ctty: int(tty.Fd())}
	}
	if p.spec.Group.id == 0 {
		dieWithParent(attr)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	forking.Lock()
	defer forking.Unlock()
	unmark := p.spec.Group.id.mark()
	defer unmark()
	p.pid, err = syscall.ForkExec(path, p.spec.Argv, &syscall.ProcAttr{
		Dir: p.spec.Dir, Env: p.spec.Group.id.markEnv(p.spec.Env), Files: files, Sys: attr,
	})
	if err != nil {
		p.terminal.reclaim()
		return err
	}
	r.live[p.pid] = struct{}{}
	if p.spec.Group.id != 0 {
		r.sessions[p.pid] = true
	}
	return nil
}

// stdio builds the three standard streams of a process.
type stdio struct {
	process   *Process
	childEnds []*os.File
}

func (w *stdio) connect() ([]uintptr, error) {
	spec := w.process.spec
	if spec.Typed {
		tty, err := w.typedTerminal(*spec.PTY, spec.Stdout)
		if err != nil {
			return nil, fmt.Errorf("there is no terminal for it: %w", err)
		}
		return []uintptr{tty.Fd(), tty.Fd(), tty.Fd()}, nil
	}
	stdin, err := w.input(spec.Stdin)
	if err != nil {
		return nil, err
	}
	if spec.PTY != nil {
		// Without a free PTY a pipe does the job, only without colours.
		if _, tty, ptyErr := w.terminal(*spec.PTY, spec.Stdout); ptyErr == nil {
			return []uintptr{stdin.Fd(), tty.Fd(), tty.Fd()}, nil
		}
	}
	stdout, err := w.shownOutput(spec.Screens.Stdout, spec.Stdout)
	if err != nil {
		return nil, err
	}
	if spec.Screens.Stdout != nil && spec.Screens.Stdout == spec.Screens.Stderr {
		return []uintptr{stdin.Fd(), stdout.Fd(), stdout.Fd()}, nil
	}
	stderr, err := w.shownOutput(spec.Screens.Stderr, spec.Stderr)
	if err != nil {
		return nil, err
	}
	return []uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()}, nil
}

func (w *stdio) input(source io.Reader) (*os.File, error) {
	switch source := source.(type) {
	case nil:
		return w.null()
	case *os.File:
		return source, nil
	}
	childEnd, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	w.process.input = ours
	return w.own(childEnd), nil
}

func (w *stdio) output(sink io.Writer) (*os.File, error) {
	if sink == nil {
		if tty := w.process.spec.Terminal; tty != nil {
			return tty, nil
		}
		return w.null()
	}
	ours, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	bulk := w.process.spec.Group.id != 0
	if bulk {
		growPipe(childEnd)
	}
	w.process.pumps = append(w.process.pumps, newPump(ours, sink, bulk))
	return w.own(childEnd), nil
}

// terminal opens a PTY that is used only for output.
func (w *stdio) terminal(size Size, sink io.Writer) (master, tty *os.File, err error) {
	master, tty, err = w.openTerminal(size, sink)
	if err != nil {
		return nil, nil, err
	}
	// Output processing makes a PTY over ten times slower.
	changeModes(tty, func(modes *unix.Termios) {
		modes.Oflag &^= unix.OPOST
		modes.Lflag &^= unix.ECHO // of a key for a pager that has just ended
	})
	return master, tty, nil
}

func (w *stdio) openTerminal(size Size, sink io.Writer) (master, tty *os.File, err error) {
	master, tty, err = pty.Open(size.Columns, size.Rows)
	if err != nil {
		return nil, nil, err
	}
	reader := newPump(master, sink, true)
	reader.tty = tty
	w.process.pumps = append(w.process.pumps, reader)
	return master, tty, nil
}

func (w *stdio) null() (*os.File, error) {
	f, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return w.own(f), nil
}

func (w *stdio) own(f *os.File) *os.File {
	w.childEnds = append(w.childEnds, f)
	return f
}

func (w *stdio) closeChildEnds() {
	for _, f := range w.childEnds {
		_ = f.Close()
	}
}
