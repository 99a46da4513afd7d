package remote

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// A frame is two lengths of four bytes, a message as JSON, and bytes that go with it. A frame
// with no message is a part of a pack or an archive, and an empty one is the end of that.
const (
	longestMessage = 64 << 20
	longestPart    = 1 << 20
	// window is how far the sender on a channel may be ahead.
	window = 2 << 20
)

// ErrCut means that the connection has ended.
var ErrCut = errors.New("the connection was lost")

// Message is what one end can say.
type Message interface{ Hello | Order | Report }

// Channel receives In and sends Out. Several goroutines may send, and one may receive.
type Channel[In, Out Message] struct {
	conn    net.Conn
	in      *bufio.Reader
	sending sync.Mutex
	buffer  []byte
}

// Near is the end of a channel that gives the orders.
type Near = Channel[Report, Order]

// Far is the end that reports.
type Far = Channel[Order, Report]

// NewChannel speaks over one of a session's streams.
func NewChannel[In, Out Message](conn net.Conn) *Channel[In, Out] {
	return &Channel[In, Out]{conn: conn, in: bufio.NewReader(conn)}
}

// Close tells the other end that nothing more will come.
func (c *Channel[In, Out]) Close() { _ = c.conn.Close() }

// Abandon ends every read and write that waits.
func (c *Channel[In, Out]) Abandon() { _ = c.conn.SetDeadline(time.Now()) }

// Send sends a message.
func (c *Channel[In, Out]) Send(message Out) error { return c.SendWith(message, nil) }

// SendWith sends a message with bytes, and repeats it if they take several frames.
func (c *Channel[In, Out]) SendWith(message Out, data []byte) error {
	header, err := json.Marshal(message)
	for isFirst := true; err == nil && (isFirst || len(data) > 0); isFirst = false {
		part := data[:min(len(data), longestPart)]
		data, err = data[len(part):], c.write(header, part)
	}
	return err
}

func (c *Channel[In, Out]) write(header, data []byte) error {
	frame := make([]byte, 0, 8+len(header)+len(data))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(header)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(data)))
	c.sending.Lock()
	defer c.sending.Unlock()
	if _, err := c.conn.Write(append(append(frame, header...), data...)); err != nil {
		return ErrCut
	}
	return nil
}

// Receive returns the next message. Its bytes last until the next call.
func (c *Channel[In, Out]) Receive() (message In, data []byte, err error) {
	header, data, err := c.read()
	if err == nil && json.Unmarshal(header, &message) != nil {
		err = errGarbled
	}
	return message, data, err
}

var errGarbled = errors.New("the other end has sent something that is not devtask's protocol")

func (c *Channel[In, Out]) read() (header, data []byte, err error) {
	var lengths [8]byte
	if _, err = io.ReadFull(c.in, lengths[:]); err != nil {
		return nil, nil, ErrCut
	}
	first, second := int(binary.BigEndian.Uint32(lengths[:])), int(binary.BigEndian.Uint32(lengths[4:]))
	if first > longestMessage || second > longestPart {
		return nil, nil, errGarbled
	}
	if cap(c.buffer) < first+second {
		c.buffer = make([]byte, first+second)
	}
	if _, err = io.ReadFull(c.in, c.buffer[:first+second]); err != nil {
		return nil, nil, ErrCut
	}
	return c.buffer[:first], c.buffer[first : first+second], nil
}

// WriterFunc makes a writer of a function that takes all or fails.
type WriterFunc func([]byte) error

func (f WriterFunc) Write(data []byte) (int, error) { return len(data), f(data) }

// SendBody sends what a function writes. If that fails, the body never ends, and the caller
// must close the channel.
func (c *Channel[In, Out]) SendBody(fill func(io.Writer) error) error {
	parts := bufio.NewWriterSize(WriterFunc(func(data []byte) (err error) {
		for err == nil && len(data) > 0 {
			part := data[:min(len(data), longestPart)]
			data, err = data[len(part):], c.write(nil, part)
		}
		return err
	}), 128<<10)
	if err := fill(parts); err != nil {
		return err
	}
	if err := parts.Flush(); err != nil {
		return err
	}
	return c.write(nil, nil)
}

// ReceiveBody lets a function read a body, and passes over what it leaves.
func (c *Channel[In, Out]) ReceiveBody(take func(io.Reader) error) error {
	b := &body{next: c.read}
	if err := take(b); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, b)
	return err
}

type body struct {
	next func() (header, data []byte, err error)
	left []byte
	err  error
}

func (b *body) Read(into []byte) (int, error) {
	if len(b.left) == 0 && b.err == nil {
		var header []byte
		header, b.left, b.err = b.next()
		if len(header) > 0 {
			b.left, b.err = nil, errGarbled
		} else if b.err == nil && len(b.left) == 0 {
			b.err = io.EOF
		}
	}
	if len(b.left) == 0 {
		return 0, b.err
	}
	n := copy(into, b.left)
	b.left = b.left[n:]
	return n, nil
}

// ReceiveFile stores a body in a file of a folder that has no name, and so goes with Close.
// It is nil for an empty body.
func (c *Channel[In, Out]) ReceiveFile(dir string) (file *os.File, size int64, err error) {
	err = c.ReceiveBody(func(from io.Reader) error {
		data := bufio.NewReader(from)
		if _, peekErr := data.Peek(1); peekErr != nil {
			return nil //nolint:nilerr // an error other than the end comes again
		}
		if file, err = os.CreateTemp(dir, ".tmp-pack-"); err != nil {
			return fmt.Errorf("there is no room for a pack: %w", err)
		}
		_ = os.Remove(file.Name())
		size, err = io.Copy(file, data)
		return err
	})
	if err != nil && file != nil {
		_ = file.Close()
	}
	return file, size, err
}

// Session carries channels over two pipes. It ends once the other end has been silent for timeout.
func Session(from io.Reader, to io.Writer, timeout time.Duration, isNear bool) *yamux.Session {
	// Closing a session must end its reads and writes, which on a stdin or a full pipe it would not.
	ours, theirs := net.Pipe()
	go func() {
		_, _ = io.Copy(theirs, from)
		_ = theirs.Close()
	}()
	go func() {
		_, _ = io.Copy(to, theirs)
		_ = theirs.Close()
	}()
	settings := yamux.DefaultConfig()
	settings.LogOutput, settings.MaxStreamWindowSize = io.Discard, window
	settings.KeepAliveInterval, settings.ConnectionWriteTimeout = timeout/4, timeout
	settings.StreamOpenTimeout = 0
	start := yamux.Server
	if isNear {
		start = yamux.Client
	}
	session, _ := start(ours, settings) // it only refuses settings other than these
	return session
}
