package worktree

import (
	"time"

	"devtask/internal/disk"
)

// discardTimeout is how long an interrupted run waits for a deletion.
const discardTimeout = time.Second

// discard deletes a directory of the slot in which no command of this run has run. That can take as long
// as copying it did, so after an interruption what does not go quickly is left in the trash.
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
	case <-time.After(discardTimeout):
		return nil // the next run or sweep empties the trash
	}
}
