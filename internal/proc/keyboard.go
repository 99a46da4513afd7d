package proc

import (
	"io"
	"os"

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
