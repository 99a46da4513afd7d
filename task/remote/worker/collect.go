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
	"devtask/task/history"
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

// objectsLock is a shared lock for anything that may write git objects which no ref keeps yet.
const objectsLock = "objects.lock"

// discard deletes a run's directory, the cached worktrees that may have its files, and its git objects.
func (w *worker) discard(ctx context.Context, r *repository, run record.Run) error {
	if run.Worktree != "" {
		return fmt.Errorf("its worktree %s could not be saved, and stays until you delete it", run.Worktree)
	}
	if err := sweep.Drop(ctx, r.Project, []history.Summary{{ID: run.ID, Pins: true}}); err != nil {
		return err
	}
	_, err := worktree.Tidy(worktree.Root(w.treesDir(r.Env), r.Repo.Repo), 0)
	// While other runs go on, the objects are left to git's own expiry.
	if lock, openErr := w.openObjectsLock(); openErr == nil {
		defer lock.Close()
		if disk.TryLock(lock) == nil {
			err = errors.Join(err, r.Repo.PruneNow(ctx))
		}
	}
	return errors.Join(err, r.Home.EmptyTrash())
}

func (w *worker) openObjectsLock() (*os.File, error) {
	return os.OpenFile(w.area.Path(objectsLock), os.O_CREATE|os.O_RDWR, 0o600)
}

// protectObjects waits for a discard that is pruning, and blocks others until release is called.
func (w *worker) protectObjects(ctx context.Context) (release func()) {
	lock, err := w.openObjectsLock() // on a file system without locks, nothing prunes either
	for err == nil && ctx.Err() == nil && errors.Is(disk.TryShare(lock), disk.ErrLocked) {
		time.Sleep(50 * time.Millisecond)
	}
	return func() { _ = lock.Close() }
}
