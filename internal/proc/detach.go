package proc

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Detached is a process that outlives devtask, in a session of its own.
type Detached struct {
	pid int
	// Input and Output are its stdin and stdout. The caller closes them.
	Input  io.WriteCloser
	Output io.ReadCloser
}

// Detach starts such a process. It has no terminal, and its errors go nowhere.
func (r *Runner) Detach(argv []string, env Env) (*Detached, error) {
	var w wiring
	defer w.closeChildEnds()
	null, err := w.null()
	if err != nil {
		return nil, err
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	w.own(stdin)
	output, stdout, err := os.Pipe()
	if err != nil {
		_ = input.Close()
		return nil, err
	}
	w.own(stdout)
	pid, err := forkDetached(argv, env, stdin.Fd(), stdout.Fd(), null.Fd())
	if err != nil {
		_ = input.Close()
		_ = output.Close()
		return nil, err
	}
	return &Detached{pid: pid, Input: input, Output: output}, nil
}

// StartHolding starts a detached process that nobody talks to. It keeps a file open, and so its lock held.
func StartHolding(file *os.File, argv ...string) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	pid, err := forkDetached(argv, nil, null.Fd(), null.Fd(), null.Fd(), file.Fd())
	if err == nil {
		(&Detached{pid: pid}).Release()
	}
	return err
}

func forkDetached(argv []string, env Env, files ...uintptr) (pid int, err error) {
	forking.Lock()
	defer forking.Unlock()
	return syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Dir: "/", Env: env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true},
	})
}

// Interrupt acts as Ctrl-C would. It must come before Release.
func (d *Detached) Interrupt() { _ = syscall.Kill(d.pid, syscall.SIGINT) }

// Release lets the process end without becoming a zombie.
func (d *Detached) Release() { go d.Wait() }

// Wait takes the place of Release for a process that is about to end.
func (d *Detached) Wait() { _, _ = syscall.Wait4(d.pid, nil, 0, nil) }

// CloseInherited closes the files that a detached process was left by whoever called
// devtask. A caller may be waiting for the end of a pipe among them.
func CloseInherited() {
	const most = 256
	for fd := 3; fd < most; fd++ {
		// Go opens its own with this flag.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}
