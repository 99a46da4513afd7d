package live

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"

	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	remoteclient "devtask/task/remote/client"
)

// RemoteDiff asks the owner of a remote run, which has the only connection to the worker, what the run
// has changed so far. It writes the new objects to pack. The answer is nil if the owner or the task
// has ended.
func RemoteDiff(ctx context.Context, proj *project.Project, id record.ID, pack io.Writer) (*remote.LiveDiff, error) {
	conn, err := dial(proj, id)
	if conn == nil {
		return nil, err
	}
	owner := newClient(conn)
	defer owner.close()
	defer context.AfterFunc(ctx, owner.close)()
	owner.send(request{Version: protocolVersion, Run: id, IsDiff: true})
	answer, err := owner.receive()
	if err != nil {
		return nil, context.Cause(ctx)
	}
	if answer.Diff == nil {
		return nil, record.CodeRefused.Errorf(otherVersion, id)
	}
	rest := bufio.NewReader(io.MultiReader(owner.responses.Buffered(), conn))
	_, _ = rest.ReadByte() // the response's newline
	if _, err = rest.WriteTo(pack); ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return answer.Diff, err
}

func (c *Control) offerDiff(id record.ID, diff remoteclient.DiffFunc) {
	c.withRun(id, func(owned *ownedRun) { owned.diff = diff })
}

// serveDiff answers RemoteDiff. It sends nothing if the task is not running.
func (c *Control) serveDiff(conn net.Conn, id record.ID) {
	var diff remoteclient.DiffFunc
	if c.withRun(id, func(owned *ownedRun) { diff = owned.diff }); diff == nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn) // until either side hangs up
		cancel()
	}()
	answer, pack, err := diff(ctx)
	switch {
	case errors.Is(err, remoteclient.ErrEnded):
	case err != nil:
		_ = json.NewEncoder(conn).Encode(response{Diff: &remote.LiveDiff{Problem: err.Error()}})
	default:
		defer pack.Close() //nolint:errcheck // it is only read
		if json.NewEncoder(conn).Encode(response{Diff: &answer}) == nil {
			_, _ = io.Copy(conn, pack) // git rejects a pack that is cut short
		}
	}
}
