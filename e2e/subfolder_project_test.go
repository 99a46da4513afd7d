package e2e

import "testing"

func TestAProjectInASubfolderIsSuggested(t *testing.T) {
	w := newWorld(t, "")
	w.write("sub/Makefile", "test:\n\ttrue\n")
	w.devtask(2, "test").says(`Did you mean "./sub:test"?`)
}
