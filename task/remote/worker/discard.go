package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"devtask/internal/disk"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/task/sweep"
	"devtask/worktree"
)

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
