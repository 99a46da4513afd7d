// Package worker is the remote side of a remote run: the devtask that a client starts on a runner. It runs
// plans with the package run, in repositories of its own, and keeps each result until the client
// acknowledges it.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/task/record"
	"devtask/task/remote"
)

// Enter returns at once unless args came from the script that starts a worker, and then never.
func Enter(args []string) {
	switch {
	case len(args) == 2 && args[1] == remote.AskVersion:
		fmt.Println(remote.Version)
	case len(args) == 3 && args[1] == remote.Install:
		if err := install(args[0], args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case len(args) == 2 && args[1] == remote.Verb && os.Getenv(remote.DirVariable) != "":
		serve(os.Stdin, os.Stdout, os.Environ())
	default:
		return
	}
	os.Exit(0)
}

type worker struct {
	// area is the worker's own directory.
	area  disk.Area
	env   proc.Env
	procs *proc.Runner
	git   *git.Client

	// work tracks the channels and the maintenance, which all end before the process does.
	work sync.WaitGroup
	mu   sync.Mutex
	open map[remote.Place]func() (*repository, error)
}

// serve returns when the client has gone, and every run is saved.
func serve(in io.Reader, out io.Writer, env proc.Env) {
	timeout, _ := time.ParseDuration(env.Get(remote.TimeoutVariable))
	w := &worker{
		area:  disk.Area(disk.Resolve(env.Get(remote.DirVariable))),
		procs: proc.NewRunner(),
		env:   environment(env),
		open:  map[remote.Place]func() (*repository, error){},
	}
	w.git = git.NewClient(w.procs, w.env)
	ctx, stop := context.WithCancelCause(context.Background())
	signalled, _ := w.procs.HandleSignals(syscall.SIGHUP)

	_, _ = fmt.Fprintf(out, "\n%s ready %d\n", remote.LinePrefix, remote.Version)
	session := remote.WorkerSession(in, out, cmp.Or(timeout, time.Minute))
	if first, err := session.Open(); err == nil {
		_ = remote.NewChannel[remote.Hello, remote.Hello](first).Send(w.hello(ctx))
	}
	go func() {
		select {
		case <-signalled.Done(): // the connection stays open, to send the results
			stop(proc.Interrupt{Signal: syscall.SIGTERM})
		case <-session.CloseChan():
			stop(proc.Interrupt{Signal: syscall.SIGHUP})
		}
	}()
	for {
		stream, err := session.AcceptStreamWithContext(ctx)
		if err != nil {
			break
		}
		w.work.Go(func() { w.serveChannel(ctx, stream) })
	}
	w.work.Wait()
	_, _ = session.Ping() // the last reports have arrived by then
	w.cleanUp()
}

// environment removes devtask's own variables, since the plan has every setting. It adds devtask to PATH for
// nested calls.
func environment(env proc.Env) proc.Env {
	env = slices.DeleteFunc(git.Scrub(env), func(pair string) bool { return strings.HasPrefix(pair, "DEVTASK_") })
	if self, err := os.Executable(); err == nil {
		env = env.With("PATH=" + cmp.Or(env.Get("PATH"), "/usr/bin:/bin") + ":" + filepath.Dir(self))
	}
	return env
}

func (w *worker) hello(ctx context.Context) remote.Hello {
	h := remote.Hello{Platform: runtime.GOOS + "/" + runtime.GOARCH, Node: w.env.Get("SLURMD_NODENAME")}
	h.Host, _ = os.Hostname()
	for _, pair := range w.env {
		if name, value, _ := strings.Cut(pair, "="); value != "" {
			h.Variables = append(h.Variables, name)
		}
	}
	var err error
	h.Git, err = w.git.Version(ctx)
	if err != nil || !git.IsNewEnough(h.Git) {
		h.Problem, h.Fix = "has git "+cmp.Or(h.Git, "that does not start"), "Install git 2.39 or newer there"
	} else if err = os.MkdirAll(w.area.Path(repositoriesName), 0o700); err != nil {
		h.Problem, h.Fix = fmt.Sprintf("cannot write %s (%v)", w.area, err), remote.FixDir
	}
	return h
}

func (w *worker) serveChannel(ctx context.Context, stream net.Conn) {
	channel := remote.NewChannel[remote.Request, remote.Report](stream)
	defer channel.Close()
	first, _, err := channel.Receive()
	if first.Collect == nil || !first.Collect.Discard {
		defer w.protectObjects(ctx)()
	}
	switch {
	case err != nil:
		return
	case first.Open != nil:
		err = w.receivePush(ctx, channel, *first.Open)
	case first.Start != nil:
		err = w.run(ctx, channel, *first.Start)
	case first.Collect != nil:
		err = w.collect(ctx, channel, *first.Collect)
	}
	if err != nil {
		_ = channel.Send(remote.Report{Problem: record.Classify(err, record.CodeRunnerFailed)})
	} else {
		_ = channel.Send(remote.Report{Done: true})
	}
	// The client may still be sending. Drain the stream, so that it gets to read the report.
	_ = stream.Close()
	_, _ = io.Copy(io.Discard, stream)
}
