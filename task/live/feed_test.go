package live

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run"
)

// feedOfQueuedRun follows a run of this process that still waits for its turn.
func feedOfQueuedRun(t *testing.T) *Feed {
	t.Helper()
	sandbox := gittest.New(t)
	proj, err := project.Open(t.Context(), project.Options{Dir: sandbox.Dir, Env: sandbox.Env, Procs: proc.NewRunner()})
	require.NoError(t, err)
	control := NewControl()
	plans := []plan.Plan{{ID: "queued"}}
	control.track(t.Context(), plans, run.NoConsole{})
	stop, err := listen(proj, plans, control)
	require.NoError(t, err)
	t.Cleanup(stop)
	feed, err := Attach(t.Context(), proj, "queued")
	require.NoError(t, err)
	t.Cleanup(feed.Close)
	return feed
}

func TestAViewerThatLeavesDoesNotTakeTheRunForInterrupted(t *testing.T) {
	feed := feedOfQueuedRun(t)
	feed.Close()
	<-feed.Done()
	require.Equal(t, record.Running, feed.State().Status)
}

// The owner would hang up on such a line, and the viewer would take it for dead.
func TestInputThatIsTooLongForARequestIsRefused(t *testing.T) {
	feed := feedOfQueuedRun(t)
	tooLong := bytes.Repeat([]byte("x"), maxRequest)
	require.False(t, feed.Paste("stage", tooLong))
	require.False(t, feed.Type("stage", tooLong))
	require.True(t, feed.Type("stage", []byte("x")))
}
