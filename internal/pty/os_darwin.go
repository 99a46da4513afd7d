package pty

import (
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// unlock lets the other end of a master be opened, and returns its path.
func unlock(master int) (name string, err error) {
	var path [128]byte // the size is part of the request's number
	// The address becomes a number only in the call itself, where it cannot move.
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL,
		uintptr(master), unix.TIOCPTYGNAME, uintptr(unsafe.Pointer(&path)))
	if errno != 0 {
		return "", errno
	}
	granted := unix.IoctlSetInt(master, unix.TIOCPTYGRANT, 0)
	unlocked := unix.IoctlSetInt(master, unix.TIOCPTYUNLK, 0)
	return unix.ByteSliceToString(path[:]), errors.Join(granted, unlocked)
}
