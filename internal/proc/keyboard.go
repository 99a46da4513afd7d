package proc

import (
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// keepModes is for a process that reads our terminal from a session of its own, so that
// Ctrl-C and Ctrl-Z still come to us. If it is killed at a prompt, it leaves the echo off.
func keepModes(stdin io.Reader) (restore func()) {
	tty, isFile := stdin.(*os.File)
	if !isFile {
		return func() {}
	}
	modes, err := unix.IoctlGetTermios(int(tty.Fd()), getTermios)
	return func() {
		if err == nil && InForeground(tty) {
			_ = unix.IoctlSetTermios(int(tty.Fd()), setTermios, modes)
		}
	}
}

// stopPatience is how long Ctrl-Z waits for a process that is busy in the kernel.
const stopPatience = 500 * time.Millisecond

// allStopped needs the runner's lock.
func (r *Runner) allStopped() bool {
	return !slices.ContainsFunc(allProcesses(), func(pid int) bool {
		info, found := infoOf(pid)
		_, isOurs := r.live[info.group]
		return found && isOurs && !info.stopped && !info.zombie
	})
}
