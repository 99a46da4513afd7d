package worktree

import (
	"cmp"
	"slices"

	"devtask/internal/disk"
)

// How well a slot of the pool suits a mirror, from best to worst.
const (
	usedByCheckout = iota
	unused
	usedOtherwise
)

// preferredSlots orders the slots of the pool for a tree. It leaves out those that the
// tree should pass over.
func preferredSlots(spec Spec) []int {
	type candidate struct {
		number, rank int
		// recency is lower for the slot that should come first.
		recency int64
	}
	var candidates, mirrors []candidate
	for number := range spec.PoolSize {
		s := slot{disk.Area(spec.Lease.Root), number}
		parked, err := readLabel(s.path(cachedName))
		c := candidate{number: number}
		switch {
		case spec.Mirror == nil && parked.Checkout != "":
			mirrors = append(mirrors, candidate{number: number, recency: parked.Time})
			continue
		case spec.Mirror == nil: // the lowest, so that paths repeat and build caches hit
		case err != nil:
			c.rank = unused
		case parked.Checkout != spec.Mirror.Root || parked.Jail != spec.Jail:
			c.rank, c.recency = usedOtherwise, parked.Time
		default:
			c.rank, c.recency = usedByCheckout, -parked.Time
		}
		candidates = append(candidates, c)
	}
	// A mirror takes long to make, so a clean run replaces one only if the pool has nothing else.
	if len(candidates) == 0 {
		candidates = mirrors
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(a.rank-b.rank, cmp.Compare(a.recency, b.recency))
	})
	numbers := make([]int, len(candidates))
	for i, c := range candidates {
		numbers[i] = c.number
	}
	return numbers
}
