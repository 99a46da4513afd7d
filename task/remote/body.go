package remote

import (
	"bufio"
	"fmt"
	"io"
	"os"
)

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
