package worktree

import (
	"os"
	"time"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// discardPatience is how long an interrupted run waits for a deletion.
const discardPatience = time.Second

// discard deletes a directory of the slot in which no command of this run has run. That can take as long
// as copying it did, so after an interruption a detached rm finishes what does not go quickly.
func (t *Tree) discard(dir string) error {
	if !disk.Exists(dir) {
		return nil
	}
	area := t.slot.area
	trash, err := area.MoveToTrash(dir)
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- area.Remove(trash) }()
	select {
	case err = <-done:
		return err
	case <-t.interrupted:
	}
	select {
	case err = <-done:
		return err
	case <-time.After(discardPatience):
	}
	lock, err := os.Open(trash)
	if err != nil {
		return <-done
	}
	defer lock.Close()
	_ = disk.TryLock(lock) // without it, the next run joins in and waits for the end
	if proc.StartHolding(lock, "/bin/rm", "-rf", "--", trash) != nil {
		return <-done
	}
	return nil // a later run or sweep deletes what rm leaves
}
