package live

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"devtask/internal/disk"
	"devtask/internal/socket"
	"devtask/task/plan"
	"devtask/task/project"
)

// maxViewers is for each run. maxUnchecked bounds the connections that are yet to be admitted.
const maxViewers, maxUnchecked = 64, 64

const otherVersion = "run %s belongs to another version of devtask; use that one"

// listen lets other processes reach the runs of a call, until stop is called.
func listen(proj *project.Project, plans []plan.Plan, control *Control) (stop func(), err error) {
	names := make([]string, len(plans))
	for i, p := range plans {
		names[i] = string(p.ID)
	}
	if len(names) == 0 {
		return func() {}, nil
	}
	listener, err := openSocket(proj, names...)
	if err != nil {
		return func() {}, err
	}
	ctx, hangUp := context.WithCancel(context.Background())
	accepted := make(chan struct{})
	var serving sync.WaitGroup
	unchecked := make(chan struct{}, maxUnchecked)
	go func() {
		defer close(accepted)
		for {
			conn, acceptErr := listener.Accept()
			if errors.Is(acceptErr, net.ErrClosed) {
				return
			} else if acceptErr != nil { // out of descriptors, for now
				time.Sleep(100 * time.Millisecond)
				continue
			}
			unchecked <- struct{}{}
			serving.Go(func() {
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				refusal := listener.Admit(conn)
				<-unchecked
				if refusal == nil {
					control.serve(conn)
				}
				_ = conn.Close()
			})
		}
	}()
	return func() {
		listener.Close()
		hangUp() // a viewer that has missed the last event reads the stored record
		<-accepted
		serving.Wait()
	}, nil
}

func openSocket(proj *project.Project, names ...string) (*socket.Listener, error) {
	if _, err := disk.MakeArea(string(proj.Home)); err != nil {
		return nil, err
	}
	return socket.Listen(proj.Home.Path(socketsDir), names)
}

// serve talks to one viewer, until it leaves or its run is over.
func (c *Control) serve(conn net.Conn) {
	next, responses := requestReader(conn, maxRequest), newOutbox()
	first, ok := next()
	if ok && first.IsDiff && first.Version == protocolVersion {
		c.serveDiff(conn, first.Run)
		return
	}
	var isAccepted bool
	subscribe := func(owned *ownedRun) { isAccepted = owned.subscribe(first, responses) }
	if !ok || c.withRun(first.Run, subscribe) == nil {
		return
	}
	defer c.withRun(first.Run, func(owned *ownedRun) { delete(owned.clients, responses) })
	go func() {
		defer responses.close()
		for r, more := next(); more && isAccepted; r, more = next() {
			r.Run = first.Run
			c.handle(r)
			if r.Cancel { // as Ctrl-C in the call's own terminal would
				c.stopWatching()
			}
		}
	}()
	responses.writeTo(conn)
}

// subscribe queues the first response to a viewer.
func (r *ownedRun) subscribe(first request, responses *outbox) (isAccepted bool) {
	viewers := 0
	for _, isViewer := range r.clients {
		if isViewer {
			viewers++
		}
	}
	var answer response
	switch {
	case first.Version != protocolVersion:
		answer.Refusal = fmt.Sprintf(otherVersion, first.Run)
	case !first.IsStop && viewers >= maxViewers:
		answer.Refusal = fmt.Sprintf("run %s already has %d viewers, which is the limit. "+
			"Close one, or read its output with: devtask logs %[1]s --follow", first.Run, maxViewers)
	default:
		answer.Update = r.state.AsUpdate()
		r.clients[responses] = !first.IsStop
	}
	responses.add(answer)
	if answer.Refusal != "" || r.isOver {
		responses.close()
	}
	return answer.Refusal == ""
}
