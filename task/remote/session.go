package remote

import (
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"
)

// window is how many bytes the sender on a channel may be ahead of the receiver.
const window = 2 << 20

// clientSession carries channels over two pipes. It ends once the other end has been silent for timeout.
func clientSession(from io.Reader, to io.Writer, timeout time.Duration) *yamux.Session {
	session, _ := yamux.Client(joined(from, to), sessionSettings(timeout)) // it fails only for invalid settings
	return session
}

// WorkerSession is the other end of a clientSession.
func WorkerSession(from io.Reader, to io.Writer, timeout time.Duration) *yamux.Session {
	session, _ := yamux.Server(joined(from, to), sessionSettings(timeout)) // it fails only for invalid settings
	return session
}

// joined makes a connection of two pipes. Closing it ends its reads and writes, which closing
// a stdin or a full pipe would not.
func joined(from io.Reader, to io.Writer) net.Conn {
	ours, theirs := net.Pipe()
	go func() {
		_, _ = io.Copy(theirs, from)
		_ = theirs.Close()
	}()
	go func() {
		_, _ = io.Copy(to, theirs)
		_ = theirs.Close()
	}()
	return ours
}

func sessionSettings(timeout time.Duration) *yamux.Config {
	settings := yamux.DefaultConfig()
	settings.LogOutput = io.Discard
	settings.MaxStreamWindowSize = window
	settings.KeepAliveInterval = timeout / 4
	settings.ConnectionWriteTimeout = timeout
	settings.StreamOpenTimeout = 0
	return settings
}
