package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/sweep"
	"devtask/worktree"
)

// collect sends or deletes a run whose connection was lost. If there is no such run, the client only gets Done.
func (w *worker) collect(ctx context.Context, channel *remote.WorkerChannel, wanted remote.Collect) error {
	if dir, err := w.repoDir(wanted.Place); err != nil || !disk.Exists(dir) || !isRunID(wanted.Run) {
		return err
	}
	r, err := w.repositoryAt(ctx, wanted.Place)
	if err != nil {
		return err
	}
	if !r.stopRun(ctx, wanted.Run) {
		return fmt.Errorf("the run has not stopped yet, or was on another machine that shares the folder %s", w.area)
	}
	sweep.RecoverOrphans(ctx, r.Project)
	removeStaleSentFiles(r.Home)
	run, err := r.Load(wanted.Run)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if wanted.Discard {
		if err = w.discard(ctx, r, run); err != nil {
			return err
		}
		return channel.Send(remote.Report{Discarded: true})
	}
	received := make(chan bool, 1)
	go func() {
		request, _, _ := channel.Receive()
		received <- request.Received
	}()
	return deliver(ctx, r, channel, run, filesToSend(run, "logs"), received)
}

// stopRun asks the worker that owns a run to stop it, and reports whether the run is over.
func (r *repository) stopRun(ctx context.Context, id record.ID) bool {
	const timeout = 2 * time.Minute
	started := time.Now()
	for worktree.Alive(r.Home, string(id)) {
		_ = os.WriteFile(filepath.Join(r.Store.RunDir(id, ""), stopName), nil, 0o600)
		if time.Since(started) > timeout || ctx.Err() != nil {
			return false
		}
		time.Sleep(50 * time.Millisecond)
	}
	return true
}

// stopName is a file in a run's directory. A sweep's worker creates it to stop a run whose own worker has
// not noticed that its connection is lost.
const stopName = "stop"

func stopIfAsked(ctx context.Context, dir string, stop context.CancelCauseFunc) {
	for tick := time.Tick(250 * time.Millisecond); !disk.Exists(filepath.Join(dir, stopName)); {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
	stop(proc.Interrupt{Signal: syscall.SIGHUP})
}
