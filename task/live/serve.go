package live

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"devtask/internal/disk"
	"devtask/internal/socket"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/stage"
)

const (
	// mostViewers is for each run, and mostUnchecked bounds the connections whose proof is still to come.
	mostViewers, mostUnchecked = 64, 64
	// fastestNews lets a burst of changes become one line.
	fastestNews = 4 * time.Millisecond
)

// InputDropped is the progress of a run once something that was typed to it is lost.
const InputDropped = "Some input was dropped, because the stage has over 1 MiB unread."

// listen lets other processes reach the runs of a call, until stop is called.
func listen(proj *project.Project, plans []plan.Plan, control *Control) (stop func(), err error) {
	names := make([]string, len(plans))
	for i, p := range plans {
		names[i] = string(p.ID)
	}
	if _, err = disk.MakeArea(string(proj.Home)); err != nil || len(names) == 0 {
		return func() {}, err
	}
	listener, err := socket.Listen(proj.Home.Path(socketsName), names)
	if err != nil {
		return func() {}, err
	}
	ctx, hangUp := context.WithCancel(context.Background())
	accepted := make(chan struct{})
	var serving sync.WaitGroup
	unchecked := make(chan struct{}, mostUnchecked)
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
		hangUp() // a viewer that has not heard of the end reads it in the history
		<-accepted
		serving.Wait()
	}, nil
}

// serve talks to one viewer, until it leaves or its run is over.
func (c *Control) serve(conn net.Conn) {
	defer conn.Close() //nolint:errcheck // nothing is left to say
	lines, out := bufio.NewScanner(conn), json.NewEncoder(conn)
	lines.Buffer(nil, longestOrder)
	next := func() (o order, ok bool) {
		ok = lines.Scan() && json.Unmarshal(lines.Bytes(), &o) == nil
		return o, ok
	}
	first, ok := next()
	run := c.hub.find(first.Run)
	switch {
	case !ok || run == nil:
		return
	case first.Version != wireVersion:
		refusal := fmt.Sprintf("run %s belongs to another version of devtask; use that one", first.Run)
		_ = out.Encode(news{Refusal: refusal})
		return
	}
	if !first.IsStop {
		defer run.viewers.Add(-1)
		if run.viewers.Add(1) > mostViewers {
			_ = out.Encode(news{Refusal: fmt.Sprintf("run %s already has %d viewers, which is the limit. "+
				"Close one, or read its output with: devtask logs %[1]s --follow", first.Run, mostViewers)})
			return
		}
	}
	left := make(chan struct{})
	go func() {
		defer close(left)
		for o, more := next(); more; o, more = next() {
			c.obey(first.Run, run, o)
		}
	}()
	has := seen{screens: map[string]*stage.Screen{}}
	for {
		latest, changed := c.hub.since(run, &has)
		if out.Encode(latest) != nil || changed == nil {
			return
		}
		time.Sleep(fastestNews)
		select {
		case <-changed:
		case <-left:
			return
		}
	}
}

func (c *Control) obey(id record.ID, run *shown, o order) {
	if o.Cancel {
		c.stop(id)
	}
	if o.Hurry {
		c.HurryRun(id)
	}
	pane := c.hub.pane(run, o.Stage)
	if pane != nil && o.Columns > 0 {
		pane.Resize(o.Columns, o.Rows)
	}
	if pane != nil && len(o.Keys) > 0 && !pane.Type(o.Keys, o.IsPaste) {
		c.hub.change(id, func(run *shown) { run.progress = InputDropped })
	}
}
