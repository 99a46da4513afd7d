package worktree

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// Coding agents find their conversation by the path of their directory. So an interactive run gets a private slot,
// which is named after it and which only its follow-ups use again. Its tree is cached there like any other, and
// counts towards the size of the pool.

// privatePrefix and the id of its first run are the name of a private slot.
const privatePrefix = "i-"

// slotNamed is false for a name that no slot has.
func slotNamed(area disk.Area, name string) (slot, bool) {
	if number, err := strconv.Atoi(name); err == nil && number >= 0 {
		return slot{area: area, number: number}, true
	}
	return slot{area: area, private: name}, strings.HasPrefix(name, privatePrefix)
}

// slotAt returns the slot of a worktree's path, if that is in the area.
func slotAt(area disk.Area, tree string) (slot, bool) {
	rest, isInside := strings.CutPrefix(filepath.Clean(tree), string(area)+"/")
	name, _, _ := strings.Cut(rest, "/")
	s, isSlot := slotNamed(area, name)
	return s, isInside && isSlot
}

// wantedSlot is that of Spec.Path, unless the tree must not be there.
func wantedSlot(spec Spec) (slot, bool) {
	s, found := slotAt(disk.Area(spec.Lease.Root), spec.Path)
	return s, found && (s.private != "" || !spec.IsPrivate)
}

// WhyElsewhere says why the tree is not at Spec.Path. It is empty if it is there, or if no path was asked for.
func (t *Tree) WhyElsewhere() string {
	wanted, isAllowed := wantedSlot(t.spec)
	_, isInRoot := slotAt(t.slot.area, t.spec.Path)
	switch {
	case t.spec.Path == "" || t.spec.Path == t.Dir:
		return ""
	case !isInRoot || wanted == t.slot:
		return "worktrees are made elsewhere now"
	case !isAllowed:
		return "that run was not interactive, and other runs use its path too"
	case wanted.owner() != "":
		return "run " + wanted.ownerRun() + " is using it"
	default:
		return "it was in use"
	}
}

// cachedSlots lists the slots that have a cached tree: the private ones first, and then the least recently used.
func cachedSlots(area disk.Area) []slot {
	slots := slices.DeleteFunc(slotsIn(area), func(s slot) bool { return !disk.Exists(s.path(cachedName)) })
	times := map[slot]int64{}
	for _, s := range slots {
		cached, _ := readLabel(s.path(cachedName)) // a damaged one counts as the oldest
		times[s] = cached.Time
	}
	slices.SortFunc(slots, func(a, b slot) int {
		return cmp.Or(min(len(b.private), 1)-min(len(a.private), 1), cmp.Compare(times[a], times[b]))
	})
	return slots
}

// takeCachedTree moves a suitable tree from an idle slot to a private slot that has none. It prefers one from
// another private slot, since the build caches of the numbered ones are tied to their paths.
func (s slot) takeCachedTree(ctx context.Context, spec Spec) {
	for _, from := range cachedSlots(s.area) {
		was, err := readLabel(from.path(cachedName))
		if err != nil || was.Checkout != spec.mirrored() || was.Jail != spec.Jail || from.owner() != "" ||
			len(proc.UsersOf(from.path(cachedName, cachedTreeName))) > 0 {
			continue
		}
		// Until it is fit for its new path, it has a name under which no run reuses it.
		state := s.path(stateName)
		if disk.Rename(from.path(cachedName), state) != nil {
			continue
		}
		from.removeIfEmpty()
		if dropPathDependents(ctx, s.area, state, from.path(), spec) == nil {
			_ = disk.Rename(state, s.path(cachedName)) // else it is cleared with the slot
		}
		return
	}
}

// trimPrivate drops the oldest trees of private slots until a root has at most keep cached trees.
func trimPrivate(area disk.Area, keep int) (dropped int, err error) {
	if !slices.ContainsFunc(slotsIn(area), func(s slot) bool { return s.private != "" }) {
		return 0, nil
	}
	cached := cachedSlots(area)
	for _, s := range cached[:max(0, len(cached)-keep)] {
		if s.private != "" && s.owner() == "" {
			err = errors.Join(err, area.DiscardOutside(s.path(cachedName)))
			s.removeIfEmpty()
			dropped++
		}
	}
	return dropped, err
}

// removeIfEmpty keeps the directories of private slots from piling up.
func (s slot) removeIfEmpty() {
	if s.private != "" {
		_ = syscall.Rmdir(s.path())
	}
}
