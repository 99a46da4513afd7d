package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/task/record"
)

// Discard deletes a discarded run on its runner, and then its local record in discardedDir.
func (c *Conn) Discard(ctx context.Context, home disk.Area, id record.ID, pending PendingRun) error {
	channel, err := c.Open(Request{Collect: &Collect{Place: pending.Repo, Run: id, Discard: true}})
	if err != nil {
		return err
	}
	defer channel.Close()
	defer context.AfterFunc(ctx, channel.Cancel)()
	report, err := Expect(channel)
	switch {
	case err != nil:
	case report.End != nil: // a worker that does not know Discard deletes a run once it is acknowledged
		if err = cmp.Or(SkipResult(channel), channel.Send(Request{Received: true})); err == nil {
			_, err = Expect(channel)
		}
	case !report.Discarded && pending.Container == "":
		err = c.CheckHost(pending)
	}
	if err != nil {
		return err
	}
	return os.Remove(DiscardedPath(home, id))
}

// SkipResult reads past the pack and the archive that follow an End.
func SkipResult(channel *ClientChannel) error {
	skip := func(io.Reader) error { return nil }
	return cmp.Or(channel.ReceiveBody(skip), channel.ReceiveBody(skip))
}

// CheckHost returns an error if the connection leads to another machine than the run was on. A missing run
// then proves nothing.
func (c *Conn) CheckHost(pending PendingRun) error {
	if c.Hello.Host != pending.Host {
		return fmt.Errorf("it ran on %s, and %s has answered now", text.Safe(pending.Host), text.Safe(c.Hello.Host))
	}
	return nil
}
