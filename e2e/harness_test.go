package e2e

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// failures stands in for a test, to show that a check of the harness can fail.
type failures struct {
	*testing.T
	count int
}

func (f *failures) Errorf(string, ...any) { f.count++ }

func (*failures) FailNow() {}

func TestTheHarnessNoticesATouchedCheckout(t *testing.T) {
	w := newWorld(t, "")
	seen := &failures{T: t}
	w.t = seen
	w.start("exec", "true").end()
	require.Zero(t, seen.count)
	w.start("exec", "sh", "-c", `touch "$DEVTASK_CHECKOUT/x"`).end()
	require.Equal(t, 1, seen.count)
	for i, change := range []string{"tag v1", "branch new", "branch -f new stash", "stash drop", "branch -D new"} {
		w.start("exec", "sh", "-c", `git -C "$DEVTASK_CHECKOUT" `+change).end()
		require.Equal(t, i+2, seen.count, change)
	}
}

func TestTheHarnessNoticesALeftoverChild(t *testing.T) {
	w := newWorld(t, "")
	require.Empty(t, w.processes())
	marked, inside := w.Command("/", "git", "hash-object", "--stdin"), w.Command(w.checkout, "sleep", "999")
	_, err := marked.StdinPipe()
	require.NoError(t, err)
	inside.Env = []string{}
	for _, child := range []*exec.Cmd{marked, inside} {
		require.NoError(t, child.Start())
		t.Cleanup(func() {
			_ = child.Process.Kill()
			_ = child.Wait()
		})
	}
	both := []int{marked.Process.Pid, inside.Process.Pid}
	require.Eventually(t, func() bool { return len(w.processes()) == len(both) }, patience, 10*time.Millisecond)
	require.ElementsMatch(t, both, w.processes())
	if _, err = exec.LookPath("lsof"); err != nil {
		t.Skip("the way without /proc needs lsof")
	}
	require.ElementsMatch(t, both, w.ProcessesByTools())
}
