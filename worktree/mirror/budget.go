package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// RefusalError means that a worktree cannot be given all that the checkout has.
type RefusalError struct{ problem string }

func (e *RefusalError) Error() string {
	return e.problem + ", leave it out with workspace.exclude, or link to it with workspace.share"
}

func refuse(format string, args ...any) error { return &RefusalError{fmt.Sprintf(format, args...)} }

func unreadable(rel string) error {
	return refuse("%s cannot be read, so it cannot be copied. Make it readable", text.Quote(rel))
}

// budget bounds what a transfer writes: for each entry, and on the disk.
type budget struct {
	limit int64
	// clones is set where only the files that are rewritten take room. They are charged one by one.
	clones bool

	mu    sync.Mutex
	room  int64
	spent map[string]int64
}

func newBudget(limit int64, tree string) *budget {
	return &budget{limit: cmp.Or(limit, math.MaxInt64), room: disk.Room(tree), spent: map[string]int64{}}
}

func (b *budget) charge(entry string, bytes int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch total := b.spent[entry] + bytes; {
	case total > b.limit:
		return refuse("%s needs at least %s of copying, and mirror_limit is %s. Raise that",
			text.Quote(entry), text.Bytes(total), text.Bytes(b.limit))
	case bytes > b.room:
		return refuse("the disk has no room for a copy of %s, which needs at least %s. Make room",
			text.Quote(entry), text.Bytes(total))
	}
	b.spent[entry] += bytes
	b.room -= bytes
	return nil
}

// reserveSpace charges the budget for the transfer's files before any is written. It returns the build directories
// that do not fit.
func (t *transfer) reserveSpace() (leftOut scan.Set, err error) {
	byEntry := map[string][]fileStep{}
	for _, step := range t.files {
		byEntry[step.entry] = append(byEntry[step.entry], step)
	}
	t.budget.clones = t.clones()
	if t.budget.clones {
		return nil, nil
	}
	sizes := map[string]int64{}
	for entry, steps := range byEntry {
		sizes[entry] = t.sizeOf(steps)
	}
	isBuild := func(entry string) bool { return byEntry[entry][0].in.kind == Built }
	// The smallest go first, so that a refusal names what is large.
	entries := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(sizes[a], sizes[b]), cmp.Compare(a, b))
	})
	for _, entry := range entries {
		if !isBuild(entry) {
			if err = t.budget.charge(entry, sizes[entry]); err != nil {
				return nil, err
			}
		}
	}
	leftOut = scan.Set{}
	for _, entry := range entries {
		if isBuild(entry) && t.budget.charge(entry, sizes[entry]) != nil {
			leftOut[entry] = true
		}
	}
	return leftOut, nil
}

// sizeOf is the disk space that copies of the files take.
func (t *transfer) sizeOf(steps []fileStep) (size int64) {
	const mayBeSparse = 1 << 20
	for _, step := range steps {
		bytes := step.want.Size
		if bytes >= mayBeSparse {
			if info, err := os.Stat(t.originOf(step.path).path); err == nil {
				bytes = disk.Allocated(info)
			}
		}
		size += bytes
	}
	return size
}

// clones reports whether the file system can clone the files, by trying the largest.
func (t *transfer) clones() bool {
	if len(t.files) == 0 {
		return false
	}
	largest := slices.MaxFunc(t.files, func(a, b fileStep) int { return cmp.Compare(a.want.Size, b.want.Size) })
	return largest.want.Size > 0 && disk.Clones(t.originOf(largest.path).path, filepath.Dir(t.tree))
}
