package worktree

import (
	"bytes"
	"encoding/json"

	"devtask/internal/disk"
	"devtask/worktree/checkout"
)

// CheckoutOf describes the tree of a run for another process than its owner, from the first
// command until the save has been checked. It changes nothing, and takes no lock.
func CheckoutOf(home disk.Area, run string) (c checkout.Checkout, found bool) {
	lease := &Lease{path: leasePath(home, run)}
	stored, err := disk.ReadRegular(lease.path, longestLease)
	if err != nil || json.NewDecoder(bytes.NewReader(stored)).Decode(lease) != nil || lease.Root == "" {
		return c, false
	}
	for _, s := range slotsIn(disk.Area(lease.Root)) {
		if !s.ownedBy(lease) {
			continue
		}
		note, err := disk.HoldNote(s.path())
		if err == nil && json.Unmarshal(note, &c) == nil && c.Run == run && disk.Within(s.path(), c.Dir) {
			return c, true
		}
	}
	return checkout.Checkout{}, false
}
