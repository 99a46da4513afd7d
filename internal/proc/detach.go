package proc

import (
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Detached is a process that outlives devtask, in a session of its own.
type Detached struct {
	pid int
	// Conn is a Unix socket to its stdin and stdout. The caller closes it.
	Conn net.Conn
}

// Detach starts a Detached process. It has no terminal, and its stderr is discarded. It gets forStages, which
// may be nil, from DetachedInput.
func (r *Runner) Detach(argv []string, env Env, forStages *os.File) (*Detached, error) {
	var w stdio
	defer w.closeChildEnds()
	null, err := w.null()
	if err != nil {
		return nil, err
	}
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	w.own(theirs)
	files := []uintptr{theirs.Fd(), theirs.Fd(), null.Fd()}
	if forStages != nil {
		files = append(files, forStages.Fd())
	}
	forking.Lock()
	pid, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Dir: "/", Env: env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	forking.Unlock()
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &Detached{pid: pid, Conn: conn}, nil
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // macOS has no SOCK_CLOEXEC
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
	defer file.Close()
	if ours, err = net.FileConn(file); err != nil {
		_ = theirs.Close()
	}
	return ours, theirs, err
}

// DetachedInput is the file that Detach was given for this process.
func DetachedInput() *os.File {
	const fd = 3
	syscall.CloseOnExec(fd)
	return os.NewFile(fd, "stdin")
}

// Release reaps the process in the background.
func (d *Detached) Release() { go d.Wait() }

// Wait reaps a process that is about to end, in place of Release.
func (d *Detached) Wait() { _, _ = syscall.Wait4(d.pid, nil, 0, nil) }

// CloseInherited closes the descriptors that a detached process inherited from the caller of devtask, who may
// be waiting for EOF on one of them.
func CloseInherited() {
	const maxFD = 256
	for fd := 3; fd < maxFD; fd++ {
		// Go opens its own with this flag.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}
