//go:build !linux

package jail

import "errors"

// Available says why this machine cannot jail.
func Available() error { return errors.New("the jail needs Landlock, which only Linux has") }

func restrict([]string) error { return Available() }
