package proc

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// stalled is a reader that takes nothing more after its first write, until the test lets it.
type stalled struct {
	bytes.Buffer
	began, resume chan struct{}
}

func (s *stalled) Write(data []byte) (int, error) {
	if s.Len() == 0 {
		close(s.began)
		<-s.resume
	}
	return s.Buffer.Write(data)
}

// A master whose slave is closed polls as hung up. From then on, macOS would drop what is unread.
func TestTheSlaveStaysOpenUntilASlowReaderHasTakenEverything(t *testing.T) {
	sink := &stalled{began: make(chan struct{}), resume: make(chan struct{})}
	spec := shell("printf first; read -r line; printf last")
	spec.PTY, spec.Typed, spec.Stdout = &Size{Columns: 80, Rows: 24}, true, sink
	p, err := NewRunner().Start(t.Context(), spec)
	require.NoError(t, err)
	defer p.Close()
	<-sink.began
	_, err = p.Keys().Write([]byte("\n"))
	require.NoError(t, err)
	require.Eventually(t, func() bool { return !p.GroupAlive() }, time.Minute, time.Millisecond)

	polled := []unix.PollFd{{Events: unix.POLLIN}}
	control(p.Keys().master, func(fd int) {
		polled[0].Fd = int32(fd)
		_, err = unix.Poll(polled, 0)
	})
	close(sink.resume)
	require.NoError(t, err)
	require.Zero(t, polled[0].Revents&unix.POLLHUP)
	require.Equal(t, Pass, p.Wait().Status)
	require.Equal(t, "first\r\nlast", sink.String())
}
