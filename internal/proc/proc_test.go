package proc

import (
	"bytes"
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func shell(script string) Spec {
	return Spec{Argv: []string{"sh", "-c", script}, Dir: "/", Env: os.Environ()}
}

func TestHowAProcessEnds(t *testing.T) {
	runner := NewRunner()
	run := func(spec Spec) Result { return runner.Run(t.Context(), spec) }
	require.Equal(t, Result{Status: Pass}, run(shell("true")))
	require.Equal(t, Result{Status: Fail, ExitCode: 3}, run(shell("exit 3")))
	require.Equal(t, Result{Status: Fail, ExitCode: 137, Signal: syscall.SIGKILL}, run(shell("kill -9 $$")))
	require.Equal(t, Error, run(Spec{Argv: []string{"no-such-program"}}).Status)

	silent := shell("sleep 999")
	late := shell("trap 'exit 0' TERM; sleep 999 & wait")
	silent.Stall = 10 * time.Millisecond
	late.Timeout = 50 * time.Millisecond
	late.Grace = time.Second
	require.Equal(t, Timeout, run(silent).Status)
	require.Equal(t, Timeout, run(late).Status)
}

// gated holds back its first write until the test lets it through.
type gated struct {
	bytes.Buffer
	open <-chan struct{}
}

func (g *gated) Write(data []byte) (int, error) {
	<-g.open
	return g.Buffer.Write(data)
}

func TestAChildThatHoldsTheOutputOpenCostsNoOutput(t *testing.T) {
	for name, size := range map[string]*Size{"pipe": nil, "PTY": {Columns: 80, Rows: 24}} {
		t.Run(name, func(t *testing.T) {
			// The reader is slower than the time for which output may linger.
			slow, cancel := context.WithTimeout(t.Context(), 2*linger)
			defer cancel()
			out := &gated{open: slow.Done()}
			spec := shell("sleep 999 & echo first; head -c 3000 /dev/zero; echo last")
			spec.Stdout = out
			spec.PTY = size
			spec.Group = NewGroup()
			require.Equal(t, Pass, NewRunner().Run(t.Context(), spec).Status)
			require.NotEmpty(t, spec.Group.members())
			require.NoError(t, spec.Group.Stop(time.Second, nil))
			require.Empty(t, spec.Group.members())
			require.Equal(t, "first\n"+strings.Repeat("\x00", 3000)+"last\n", out.String())
		})
	}
}

func TestAProcessThatIsOnItsWayOutIsNotNamed(t *testing.T) {
	spec := shell("exec sleep 999")
	spec.Group = NewGroup()
	p, err := NewRunner().Start(t.Context(), spec)
	require.NoError(t, err)
	defer p.Close()
	looks := 0
	isGone := func(int) bool { looks++; return looks > 1 }
	stopped, err := spec.Group.StopAndName(time.Second, nil, isGone)
	require.NoError(t, spec.Group.Stop(time.Second, nil))
	require.NoError(t, err)
	require.Empty(t, stopped)
}

func TestStoppingAGroupSparesAnother(t *testing.T) {
	runner := NewRunner()
	start := func() (*Process, Group) {
		spec := shell("exec sleep 999")
		spec.Group = NewGroup()
		p, err := runner.Start(t.Context(), spec)
		require.NoError(t, err)
		return p, spec.Group
	}
	one, first := start()
	other, second := start()
	require.NoError(t, first.Stop(time.Second, nil))
	one.Close()
	require.True(t, other.GroupAlive())
	require.NoError(t, second.Stop(time.Second, nil))
	other.Close()
}
