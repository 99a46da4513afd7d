package worktree

import (
	"errors"
	"os"
	"strconv"

	"devtask/internal/disk"
)

// TakeNumber returns a small number that no other live run in home has, including runs in place and runs with
// slots in other roots. It prefers the number of the tree's slot. The tree may be nil.
func TakeNumber(home disk.Area, tree *Tree) (number int, release func(), err error) {
	if err = os.MkdirAll(home.Path("numbers"), 0o700); err != nil {
		return 0, nil, err
	}
	if tree != nil {
		number = tree.slot.number
	}
	for next := 0; ; number, next = next, next+1 {
		file, err := os.OpenFile(home.Path("numbers", strconv.Itoa(number)), os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return 0, nil, err
		}
		if err = disk.TryLock(file); err == nil {
			return number, func() { _ = file.Close() }, nil
		}
		if _ = file.Close(); !errors.Is(err, disk.ErrLocked) {
			return 0, nil, err
		}
	}
}
