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

// objectsLock is shared by all who may write git objects that no ref keeps yet.
const objectsLock = "objects.lock"

// discard deletes a run's folder, the cached worktrees that may have its files, and its git objects.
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

// protectObjects waits for a discard that is pruning, and holds off others until release.
func (w *worker) protectObjects(ctx context.Context) (release func()) {
	lock, err := w.openObjectsLock() // where there are no locks, nobody prunes either
	for err == nil && ctx.Err() == nil && errors.Is(disk.TryShare(lock), disk.ErrLocked) {
		time.Sleep(50 * time.Millisecond)
	}
	return func() { _ = lock.Close() }
}
