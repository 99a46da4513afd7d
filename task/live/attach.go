package live

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"devtask/internal/crash"
	"devtask/internal/socket"
	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/sweep"
)

// answerTimeout is how long an owner has for its first response.
const answerTimeout = 5 * time.Second

// Attach follows a run of any process. The feed of one that is over has only its record.
func Attach(ctx context.Context, proj *project.Project, id record.ID) (*Feed, error) {
	return connect(ctx, proj, request{Run: id})
}

func connect(ctx context.Context, proj *project.Project, first request) (*Feed, error) {
	conn, err := dial(proj, first.Run)
	if err != nil {
		return nil, err
	}
	if conn == nil {
		return withoutOwner(proj, first.Run)
	}
	crash.Point("after connecting to an owner")
	return follow(ctx, proj, conn, first)
}

// dial returns no connection and no error for a run that has no owner.
func dial(proj *project.Project, id record.ID) (*net.UnixConn, error) {
	conn, err := socket.Dial(proj.Home.Path(socketsDir), string(id))
	switch {
	case err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED),
		errors.Is(err, syscall.EPIPE): // the owner has ended during the dial
		return conn, nil
	case errors.Is(err, socket.ErrForbidden) || errors.Is(err, fs.ErrPermission):
		return nil, record.CodeRefused.Errorf("%v: it is in the jail, or is another user's", socket.ErrForbidden)
	default:
		return nil, record.CodeInfra.Errorf("cannot reach run %s: %v", id, err)
	}
}

// withoutOwner is the feed of a run that no socket answers for.
func withoutOwner(proj *project.Project, id record.ID) (*Feed, error) {
	run, err := proj.Load(id)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, record.CodeUsage.Errorf("run %s never started; to see the runs: devtask runs", id)
	case err != nil:
		return nil, err
	case run.Status == record.Running:
		return nil, record.CodeRefused.Errorf("cannot reach run %s (the run has no owner). "+
			"It may be that of an older devtask, or of another machine. "+
			"Stop it in its own terminal; to read along: devtask logs %[1]s --follow", id)
	}
	return finishedFeed(run), nil
}

// follow asks an owner for one of its runs.
func follow(ctx context.Context, proj *project.Project, conn net.Conn, first request) (*Feed, error) {
	id, owner := first.Run, newClient(conn)
	first.Version = protocolVersion
	_ = conn.SetDeadline(time.Now().Add(answerTimeout))
	keepOpen := context.AfterFunc(ctx, owner.close)
	owner.send(first)
	answer, err := owner.receive()
	if keepOpen() && err == nil && answer.Refusal == "" {
		_ = conn.SetDeadline(time.Time{})
		return newFeed(proj, owner, State{}.With(answer.Update)), nil
	}
	owner.close()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case answer.Refusal != "":
		return nil, record.CodeRefused.Errorf("%s", answer.Refusal)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, record.CodeRefused.Errorf(
			"the devtask of run %s does not answer. If it is suspended, bring it back with fg", id)
	}
	return withoutOwner(proj, id)
}

// Find is the run that a name or the start of an id means, also one that still waits for its turn.
func Find(proj *project.Project, prefix string) (record.ID, error) {
	run, err := proj.FindLive(prefix)
	if err == nil || prefix == "" {
		return run.ID, err
	}
	queued := slices.DeleteFunc(socket.Names(proj.Home.Path(socketsDir)), func(name string) bool {
		return !strings.HasPrefix(name, prefix) || slices.Contains(proj.Store.IDs(), record.ID(name))
	})
	switch len(queued) {
	case 0:
		return "", err
	case 1:
		return record.ID(queued[0]), nil
	}
	return "", record.CodeUsage.Errorf("%q could be any of the runs %s; give more of the id", prefix, text.List(queued))
}

// Stop acts as Ctrl-C on a run, and returns once it is saved and torn down. When hurry
// closes, the run's grace period ends; it may be nil.
func Stop(ctx context.Context, proj *project.Project, id record.ID, hurry <-chan struct{}) (record.Run, error) {
	f, err := connect(ctx, proj, request{Run: id, IsStop: true})
	if err != nil {
		return record.Run{}, err
	}
	defer f.Close()
	f.Cancel()
	for waiting := true; waiting; {
		select {
		case <-f.Done():
			waiting = false
		case <-hurry:
			f.Hurry()
			hurry = nil
		case <-ctx.Done():
			return f.State().Run, context.Cause(ctx)
		}
	}
	if f.State().Status != record.Orphaned {
		return f.State().Run, nil
	}
	sweep.RecoverOrphans(ctx, proj)
	return proj.Load(id)
}

// Latest is the newest run of this checkout that waits for an answer, or else is live, or else the latest.
func Latest(proj *project.Project) (record.ID, error) {
	all, _ := proj.Runs()
	runs := proj.StartedHere(all)
	isLive := func(run history.Summary) bool { return run.Status == record.Running }
	if i := slices.IndexFunc(runs, func(run history.Summary) bool { return isLive(run) && run.Waiting }); i >= 0 {
		return runs[i].ID, nil
	}
	latest, err := proj.Latest(isLive)
	return latest.ID, err
}
