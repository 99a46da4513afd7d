package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/remote/client"
	"devtask/worktree"
)

// queueTimeout bounds how long a sweep or the doctor waits in a runner's queue.
const queueTimeout = time.Minute

// DialerFor connects to a runner for maintenance, with a shorter wait in its queue than a run has.
func DialerFor(proj *project.Project, r config.Runner, dir string, binary remote.Binary) remote.Dialer {
	r.Wait = min(r.Wait, queueTimeout)
	if !disk.IsDir(dir) {
		dir = proj.Config.Dir
	}
	return remote.Dialer{Tools: client.ToolsOf(proj, dir), Runner: r, Home: proj.Home, Binary: binary}
}

// CollectRemoteRuns collects the runs that lost their connection, deletes discarded runs on their runners, and
// removes what dead calls left there. Only an explicit sweep does this, since it connects to the runners.
func CollectRemoteRuns(ctx context.Context, proj *project.Project, swept *Report) {
	c := newCollector(proj)
	for _, id := range remote.PendingRuns(proj.Home) {
		if worktree.Leased(proj.Home, string(id)) || ctx.Err() != nil {
			continue
		}
		run, isNew, err := c.collect(ctx, id)
		if isNew || err != nil {
			swept.Runs = slices.DeleteFunc(swept.Runs, func(orphan record.Run) bool { return orphan.ID == id })
		}
		if isNew {
			swept.Runs = append(swept.Runs, run)
		}
		if errors.Is(err, errLost) {
			swept.warn("Runner %s no longer keeps what run %s had changed. To run it again: devtask retry %[2]s",
				run.Runner, id)
		} else if err != nil {
			swept.warn("The work of run %s may still be on its runner: %v. To give it up: devtask discard %[1]s",
				id, err)
		}
	}
	for _, id := range remote.Discarded(proj.Home) {
		if err := c.discard(ctx, id); err != nil {
			swept.warn("The discarded run %s may still be on its runner: %v. To stop trying, delete %s",
				id, err, remote.DiscardedPath(proj.Home, id))
		}
	}
	_ = c.close() // the next step tries again, and reports it
	tools := client.ToolsOf(proj, proj.Config.Dir)
	swept.Warnings = append(swept.Warnings, remote.RemoveUnusedContainers(ctx, tools, proj.Home, "")...)
}

// DeleteOnRunner deletes a run that was marked as discarded. After an error, the next connection does.
func DeleteOnRunner(ctx context.Context, proj *project.Project, id record.ID) error {
	c := newCollector(proj)
	return cmp.Or(c.discard(ctx, id), c.close())
}

var errLost = errors.New("the runner no longer has it")

// collector connects once to each machine, container or pod.
type collector struct {
	proj        *project.Project
	binary      remote.Binary
	connections map[string]connection
}

type connection struct {
	conn *remote.Conn
	err  error
}

func newCollector(proj *project.Project) collector {
	return collector{proj: proj, binary: remote.OwnBinary(), connections: map[string]connection{}}
}

// connect returns the connection to a remote run's machine. One that could not be reached is not tried again.
func (c collector) connect(ctx context.Context, pending remote.PendingRun) (*remote.Conn, error) {
	if remote.RetentionOf(pending.Runner) > 0 && pending.Container == "" {
		return nil, remote.ErrGone
	}
	key := plan.Hash(pending.Runner) + pending.Node + pending.Container
	v, isTried := c.connections[key]
	if !isTried {
		dialer := DialerFor(c.proj, pending.Runner, pending.Dir, c.binary)
		dialer.Node, dialer.Container = pending.Node, pending.Container
		v.conn, v.err = dialer.Dial(ctx)
		c.connections[key] = v
	}
	return v.conn, v.err
}

func (c collector) close() (err error) {
	for _, v := range c.connections {
		if v.conn != nil {
			err = errors.Join(err, v.conn.Close())
		}
	}
	return err
}

// collect fetches the work of one run, and forgets a remote run of which nothing is left to fetch. isNew
// reports that something was received.
func (c collector) collect(ctx context.Context, id record.ID) (stored record.Run, isNew bool, err error) {
	proj := c.proj
	pending, release, err := remote.LockPending(proj.Home, id)
	if remote.IsBusyOrGone(err) {
		return stored, false, nil
	} else if err != nil {
		return stored, false, err
	}
	defer release()
	stored, err = proj.Load(id)
	if errors.Is(err, fs.ErrNotExist) { // its directory was deleted
		return stored, false, remote.MarkDiscarded(proj.Home, id)
	} else if err != nil {
		return stored, false, err
	}
	isExpired := pending.IsExpired(proj.Home)
	conn, err := c.connect(ctx, pending)
	if err == nil {
		stored, isNew, err = client.Collect(ctx, proj, conn, pending, stored)
	}
	isGone, isNotThere := errors.Is(err, remote.ErrGone), errors.Is(err, client.ErrRunNotFound)
	switch {
	case err == nil && remote.IsPending(proj.Home, id):
		return stored, isNew, errors.New("not all of it was received, or the runner did not get the acknowledgement")
	case !isGone && !isNotThere:
		return stored, isNew, err
	case remote.WasReceived(stored):
		return stored, false, remote.DropPending(proj.Home, id)
	case isNotThere && conn.CheckHost(pending) != nil:
		return stored, false, conn.CheckHost(pending)
	case isNotThere && !slices.ContainsFunc(stored.AllStages(), func(s record.Stage) bool { return s.Log != "" }):
		return stored, false, remote.DropPending(proj.Home, id) // no command has run
	case isNotThere || isExpired:
		return stored, false, cmp.Or(remote.DropPending(proj.Home, id), errLost)
	default:
		return stored, false, fmt.Errorf("%s was not found, so it was removed or you now use another context",
			text.Safe(pending.Container))
	}
}

func (c collector) discard(ctx context.Context, id record.ID) error {
	home := c.proj.Home
	pending, release, err := remote.LockDiscarded(home, id)
	if remote.IsBusyOrGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer release()
	conn, err := c.connect(ctx, pending)
	if errors.Is(err, remote.ErrGone) {
		return os.Remove(remote.DiscardedPath(home, id))
	} else if err != nil {
		return err
	}
	return conn.Discard(ctx, home, id, pending)
}
