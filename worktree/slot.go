package worktree

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"devtask/internal/crash"
	"devtask/internal/disk"
)

// A slot is the directory <root>/<number>, or a private one (private.go). It holds these beside the worktree.
const (
	// ownerName is a symlink to the owner's lease. Making it claims the slot.
	ownerName = ".owner"
	// stateName holds the index and the manifest of the tree in use.
	stateName = ".run"
	// cachedName is a state directory with its tree inside, waiting for a run.
	cachedName = ".parked"
	// newGitName is the tree's .git while that is made.
	newGitName = ".new-git"
	// repoName, in the root, is a symlink to the repository's git dir.
	repoName = ".repository"
)

// isReservedName reports whether devtask uses a name in a slot.
func isReservedName(name string) bool {
	names := []string{ownerName, stateName, cachedName, newGitName, ".tmp", ".umask"}
	return slices.Contains(names, name) || disk.IsHoldFile(name)
}

type slot struct {
	area   disk.Area
	number int
	// private is the name of a private slot, whose number is zero.
	private string
}

func (s slot) path(parts ...string) string {
	return s.area.Path(append([]string{cmp.Or(s.private, strconv.Itoa(s.number))}, parts...)...)
}

func (s slot) owner() string {
	lease, _ := os.Readlink(s.path(ownerName))
	return lease
}

// ownedBy compares by name, since the repository may have been moved.
func (s slot) ownedBy(lease *Lease) bool {
	return filepath.Base(s.owner()) == filepath.Base(lease.path)
}

func (s slot) ownerRun() string { return strings.TrimSuffix(filepath.Base(s.owner()), ".json") }

// tryClaim is false if another run has the slot.
func (s slot) tryClaim(lease *Lease) (bool, error) {
	for attempt := 0; ; attempt++ {
		if err := os.MkdirAll(s.path(), 0o700); err != nil || disk.Held(s.path()) {
			return false, err
		}
		crash.Point("before claiming a slot")
		err := os.Symlink(lease.path, s.path(ownerName))
		if errors.Is(err, os.ErrExist) {
			return false, nil
		}
		// Another run may have removed the empty directory just now.
		if !errors.Is(err, os.ErrNotExist) || attempt == 3 {
			return err == nil, err
		}
	}
}

// claim takes the slot of Spec.Path if it may. Else it takes a new private slot, if the tree needs one, or the free
// slot of the pool that suits the tree best, or else the lowest beyond it.
func claim(spec Spec) (slot, error) {
	repo, lease := spec.Repo, spec.Lease
	area, err := disk.MakeArea(lease.Root)
	if err != nil {
		return slot{}, err
	}
	_ = os.Symlink(repo.Common, area.Path(repoName))
	if s, isAllowed := wantedSlot(spec); isAllowed {
		if isClaimed, err := s.tryClaim(lease); isClaimed || err != nil {
			return s, err
		}
	}
	var preferred []int
	if !spec.IsPrivate {
		preferred = preferredSlots(spec)
	}
	for try := 0; ; try++ {
		s := slot{area: area, number: spec.PoolSize + try - len(preferred)}
		switch {
		case spec.IsPrivate:
			s = slot{area: area, private: privatePrefix + lease.Run + strings.Repeat("-", try)}
		case try < len(preferred):
			s.number = preferred[try]
		}
		if isClaimed, err := s.tryClaim(lease); isClaimed || err != nil {
			return s, err
		}
	}
}

func slotsIn(area disk.Area) []slot {
	if !area.Marked() {
		return nil
	}
	entries, _ := os.ReadDir(string(area))
	var slots []slot
	for _, entry := range entries {
		if s, isSlot := slotNamed(area, entry.Name()); isSlot && entry.IsDir() {
			slots = append(slots, s)
		}
	}
	return slots
}

// clear deletes all that is in the slot, except its claim and a cached tree. A task may have written next to its
// worktree.
func (s slot) clear() error {
	entries, _ := os.ReadDir(s.path())
	var errs []error
	for _, entry := range entries {
		if name := entry.Name(); name != ownerName && name != cachedName {
			errs = append(errs, s.area.Discard(s.path(name)))
		}
	}
	return errors.Join(errs...)
}

// free clears the slot and gives it up.
func (s slot) free() error {
	if disk.Held(s.path()) {
		return disk.ErrUnsaved
	}
	err := s.clear()
	crash.Point("before freeing a slot")
	defer s.removeIfEmpty()
	return errors.Join(err, os.Remove(s.path(ownerName)))
}

// How well a slot of the pool suits a mirror, from best to worst.
const (
	usedByCheckout = iota
	unused
	usedOtherwise
)

// preferredSlots orders the slots of the pool for a tree, and leaves out those that it should not take.
func preferredSlots(spec Spec) []int {
	type candidate struct {
		number, rank int
		// recency is lower for the slot that should come first.
		recency int64
	}
	var candidates, mirrors []candidate
	for number := range spec.PoolSize {
		s := slot{area: disk.Area(spec.Lease.Root), number: number}
		cached, err := readLabel(s.path(cachedName))
		c := candidate{number: number}
		switch {
		case spec.Mirror == nil && cached.Checkout != "":
			mirrors = append(mirrors, candidate{number: number, recency: cached.Time})
			continue
		case spec.Mirror == nil: // the lowest, so that paths repeat and build caches hit
		case err != nil:
			c.rank = unused
		case cached.Checkout != spec.Mirror.Root || cached.Jail != spec.Jail:
			c.rank, c.recency = usedOtherwise, cached.Time
		default:
			c.rank, c.recency = usedByCheckout, -cached.Time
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
