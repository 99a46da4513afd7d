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
	"slices"
	"sync"
	"time"
)

// A frame is two 4-byte lengths, a JSON message and a payload. A frame with no message is a chunk of a pack
// or an archive, and an empty frame ends that.
const (
	longestMessage = 64 << 20
	longestPart    = 1 << 20
)

// ErrConnectionLost means that the connection has ended.
var ErrConnectionLost = errors.New("the connection was lost")

// Message is the type of a frame's JSON.
type Message interface{ Hello | Request | Report }

// Channel receives In and sends Out. Several goroutines may send, and one may receive.
type Channel[In, Out Message] struct {
	conn    net.Conn
	in      *bufio.Reader
	sending sync.Mutex
	buffer  []byte
}

// ClientChannel is the client's end of a channel.
type ClientChannel = Channel[Report, Request]

// WorkerChannel is the worker's end of a channel.
type WorkerChannel = Channel[Request, Report]

// NewChannel wraps one stream of a session.
func NewChannel[In, Out Message](conn net.Conn) *Channel[In, Out] {
	return &Channel[In, Out]{conn: conn, in: bufio.NewReader(conn)}
}

// Close tells the other end that nothing more will come.
func (c *Channel[In, Out]) Close() { _ = c.conn.Close() }

// Cancel makes every pending read and write fail.
func (c *Channel[In, Out]) Cancel() { _ = c.conn.SetDeadline(time.Now()) }

// Send sends a message.
func (c *Channel[In, Out]) Send(message Out) error { return c.SendWith(message, nil) }

// SendWith sends a message with a payload. If that takes several frames, each repeats the message.
func (c *Channel[In, Out]) SendWith(message Out, data []byte) error {
	header, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		return c.write(header, nil)
	}
	return c.writeParts(header, data)
}

func (c *Channel[In, Out]) writeParts(header, data []byte) error {
	for part := range slices.Chunk(data, longestPart) {
		if err := c.write(header, part); err != nil {
			return err
		}
	}
	return nil
}

func (c *Channel[In, Out]) write(header, data []byte) error {
	frame := make([]byte, 0, 8+len(header)+len(data))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(header)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(data)))
	frame = append(frame, header...)
	frame = append(frame, data...)
	c.sending.Lock()
	defer c.sending.Unlock()
	if _, err := c.conn.Write(frame); err != nil {
		return ErrConnectionLost
	}
	return nil
}

// Receive returns the next message. Its payload is valid until the next call.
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
		return nil, nil, ErrConnectionLost
	}
	first, second := int(binary.BigEndian.Uint32(lengths[:])), int(binary.BigEndian.Uint32(lengths[4:]))
	if first > longestMessage || second > longestPart {
		return nil, nil, errGarbled
	}
	if cap(c.buffer) < first+second {
		c.buffer = make([]byte, first+second)
	}
	if _, err = io.ReadFull(c.in, c.buffer[:first+second]); err != nil {
		return nil, nil, ErrConnectionLost
	}
	return c.buffer[:first], c.buffer[first : first+second], nil
}

// A body is a pack or an archive, which follows a message in frames of its own.

// WriterFunc adapts a function that writes all of its data or fails.
type WriterFunc func([]byte) error

func (f WriterFunc) Write(data []byte) (int, error) { return len(data), f(data) }

// SendBody sends what a function writes. If that fails, the body never ends, and the caller
// must close the channel.
func (c *Channel[In, Out]) SendBody(fill func(io.Writer) error) error {
	parts := bufio.NewWriterSize(WriterFunc(func(data []byte) error { return c.writeParts(nil, data) }), 128<<10)
	if err := fill(parts); err != nil {
		return err
	}
	if err := parts.Flush(); err != nil {
		return err
	}
	return c.write(nil, nil)
}

// ReceiveBody passes a body to take, and discards what that leaves unread.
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

// ReceiveFile stores a body in an unlinked temporary file in dir. The file is nil for an empty body.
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
