// Package self finds the running program, for the roles in which devtask starts a copy of it.
package self

import (
	"errors"
	"os"
	"sync/atomic"
)

// WatcherArg is the first argument of a copy that watches a checkout. The checkout and its socket follow.
const WatcherArg = "--watch-checkout"

// ErrNoRoles is the error in a program whose copy would run the program's own main again.
var ErrNoRoles = errors.New("this program cannot start a copy of itself, because its main does not call task.RunRole")

// hasRoles is a fact about main, and so about the whole process.
var hasRoles atomic.Bool

// ProvideRoles records that a copy of this program takes the role which its arguments ask for.
func ProvideRoles() { hasRoles.Store(true) }

// Path is the program's file, once ProvideRoles has been called.
func Path() (string, error) {
	if !hasRoles.Load() {
		return "", ErrNoRoles
	}
	return os.Executable()
}
