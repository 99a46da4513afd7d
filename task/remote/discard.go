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

// Discard deletes a discarded run on its runner, and then the reminder to do so.
func (l *Link) Discard(ctx context.Context, home disk.Area, id record.ID, ticket Ticket) error {
	channel, err := l.Open(Order{Collect: &Collect{Place: ticket.Place, Run: id, Discard: true}})
	if err != nil {
		return err
	}
	defer channel.Close()
	defer context.AfterFunc(ctx, channel.Abandon)()
	report, err := Expect(channel)
	switch {
	case err != nil:
	case report.End != nil: // a devtask that does not know Discard deletes a run once it is received
		if err = cmp.Or(SkipResult(channel), channel.Send(Order{Received: true})); err == nil {
			_, err = Expect(channel)
		}
	case !report.Discarded && ticket.Container == "":
		err = l.CheckHost(ticket)
	}
	if err != nil {
		return err
	}
	return os.Remove(ReminderOf(home, id))
}

// SkipResult reads past the pack and the archive that follow an End.
func SkipResult(channel *ClientChannel) error {
	skip := func(io.Reader) error { return nil }
	return cmp.Or(channel.ReceiveBody(skip), channel.ReceiveBody(skip))
}

// CheckHost returns an error if the link leads to another machine than a run was on, so that it means
// nothing if the run is not there.
func (l *Link) CheckHost(ticket Ticket) error {
	if l.Hello.Host != ticket.Host {
		return fmt.Errorf("it ran on %s, and %s has answered now", text.Safe(ticket.Host), text.Safe(l.Hello.Host))
	}
	return nil
}
