package e2e

import (
	"slices"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
)

// Every call is held to the fingerprint of its checkout when it ends. This file
// has the exceptions: what the user asked for, and what the user did meanwhile.

// mayEdit says that the user asks this call to change the checkout or its refs.
func (c *call) mayEdit() *call {
	c.edits = true
	return c
}

func (w *world) asksForAnEdit(args []string) bool {
	return w.editCutShort || slices.ContainsFunc(args, func(arg string) bool {
		return arg == "apply" || arg == "init" || arg == "--no-worktree-isolation"
	})
}

// settle checks a call that has just ended.
func (c *call) settle() {
	w := c.w
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.open, c) {
		return
	}
	w.open = slices.DeleteFunc(w.open, func(other *call) bool { return other == c })
	if c.edits {
		// The next command finishes an edit that was killed, or takes it back.
		w.editCutShort = !c.cmd.ProcessState.Exited()
		w.fingerprintAgain()
	} else if !w.isBeingEdited() {
		c.requireUntouched()
	}
}

func (c *call) requireUntouched() {
	c.w.t.Helper()
	require.Equal(c.w.t, c.before, c.w.Fingerprint(c.checkout),
		"%v touched the checkout; if the test asks for that, use editing or mayEdit", c.cmd.Args[1:])
}

func (w *world) isBeingEdited() bool {
	return slices.ContainsFunc(w.open, func(c *call) bool { return c.edits })
}

func (w *world) fingerprintAgain() {
	for _, c := range w.open {
		switch {
		case c.edits:
		case disk.IsDir(c.checkout):
			c.before = w.Fingerprint(c.checkout)
		default: // the user has moved it away
			c.edits = true
		}
	}
}

// asUser does something that the calls under way are not to blame for, after
// checking that they have touched nothing so far.
func (w *world) asUser(do func()) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.isBeingEdited() {
		for _, c := range w.open {
			c.requireUntouched()
		}
	}
	do()
	w.fingerprintAgain()
}

// Sh runs a script as the user.
func (w *world) Sh(dir, script string) (out string) {
	w.t.Helper()
	w.asUser(func() { out = w.Sandbox.Sh(dir, script) })
	return out
}

// Write writes a file as the user.
func (w *world) Write(path, content string) {
	w.t.Helper()
	if !disk.Within(w.checkout, path) {
		w.Sandbox.Write(path, content)
		return
	}
	w.asUser(func() { w.Sandbox.Write(path, content) })
}
