package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// transfer carries out a plan.
type transfer struct {
	plan
	tree string
	area disk.Area
	// originOf says where a file is read.
	originOf func(rel string) origin
	budget   *budget
	progress io.Writer

	done atomic.Int64
	mu   sync.Mutex
	// shown is when the progress was last printed.
	shown time.Time
}

// origin is where a file is copied from.
type origin struct {
	// path is empty if a later run has overwritten the file.
	path string
	Relocation
	// isShared makes a link to it in place of a copy.
	isShared bool
	// isOutdated gives the copy a time at which its tool makes it again.
	isOutdated bool
}

// prepare removes the unwanted paths, and creates the directories or makes them writable.
func (t *transfer) prepare(ctx context.Context) error {
	for _, rel := range t.remove {
		full := t.tree + "/" + rel
		makeWritable(filepath.Dir(full))
		if scan.Lstat(full).IsDir() || unix.Unlink(full) != nil {
			if err := t.area.Remove(full); err != nil {
				return err
			}
		}
	}
	for _, rel := range t.vacated {
		_ = unix.Rmdir(t.tree + "/" + rel) // one with tracked files stays
	}
	for _, step := range t.directories {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		full := t.tree + "/" + step.path
		switch err := os.Mkdir(full, 0o777); {
		case errors.Is(err, fs.ErrExist) && disk.IsDir(full):
			makeWritable(full)
		case err != nil:
			return err
		}
	}
	return nil
}

func makeWritable(dir string) {
	if stat := scan.Lstat(dir); stat.IsDir() && stat.Mode&0o700 != 0o700 {
		_ = unix.Chmod(dir, stat.Mode&0o7777|0o700) // if that fails, so does the write
	}
}

// copyFiles copies in parallel.
func (t *transfer) copyFiles(ctx context.Context, steps []fileStep) error {
	group, ctx := errgroup.WithContext(ctx)
	workers := 2 * runtime.NumCPU()
	group.SetLimit(workers)
	const largestBatch = 128 // neighbours share a batch, since a directory takes one new file at a time
	for batch := range slices.Chunk(steps, max(1, min(largestBatch, len(steps)/workers))) {
		group.Go(func() error {
			for _, step := range batch {
				if err := cmp.Or(context.Cause(ctx), t.copyFile(ctx, step)); err != nil {
					return err
				}
				t.advance()
			}
			return nil
		})
	}
	return group.Wait()
}

func (t *transfer) copyFile(ctx context.Context, step fileStep) error {
	to, from := t.tree+"/"+step.path, t.originOf(step.path)
	c := copier{Relocation: from.Relocation, in: step.in, final: to}
	if t.budget != nil && t.budget.clones {
		c.clones, c.charge = true, func(bytes int64) error { return t.budget.charge(step.entry, bytes) }
	}
	want := step.want
	want.MTime = cmp.Or(step.earlierTime, want.MTime)
	if from.isOutdated {
		want.Size, want.MTime = scan.Lstat(from.path).Size, stubTime
	}
	var err error
	switch {
	case from.isShared:
		err = errors.Join(os.Symlink(from.path, to), disk.SetTime(to, want.MTime))
	case from.path == "" || step.in.build.IsBound:
		err = ErrNotRelocatable
	default:
		err = c.copy(ctx, from.path, to, want)
	}
	isBuilt := step.in.kind == Built
	switch {
	case errors.Is(err, ErrNotRelocatable) && (!isBuilt || step.in.build.ByTime && want.Mode&0o111 != 0):
		err = writeStub(to, want.Mode&0o777)
	case (isBuilt || from.isFromCheckout()) && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ELOOP)):
		err = nil // it has just been removed or replaced
	case isBuilt &&
		(errors.Is(err, ErrNotRelocatable) || errors.Is(err, fs.ErrPermission) || errors.As(err, new(*RefusalError))):
		err = nil // its tool makes it again
	case errors.Is(err, fs.ErrPermission) && from.isFromCheckout():
		err = unreadable(step.path)
	}
	step.result.Stat, step.result.Children = scan.Lstat(to), nil
	return err
}

// advance counts a copied file, and prints the progress at intervals.
func (t *transfer) advance() {
	const pause = 300 * time.Millisecond
	done, total := t.done.Add(1), int64(len(t.files))
	if t.progress == nil || !t.mu.TryLock() {
		return
	}
	defer t.mu.Unlock()
	if time.Since(t.shown) > pause {
		t.shown = time.Now()
		_, _ = fmt.Fprintf(t.progress, "Mirroring ignored files: %d%% (%d/%d)\n", 100*done/total, done, total)
	}
}

// finish gives the directories their modes and times.
func (t *transfer) finish() error {
	for _, step := range slices.Backward(t.directories) {
		if isParentOnly(step.result) {
			continue
		}
		full := t.tree + "/" + step.path
		err := errors.Join(unix.Chmod(full, step.result.Mode&0o7777), disk.SetTime(full, step.result.MTime))
		if err != nil {
			return err
		}
	}
	return nil
}

// CopyTree copies a file, a symlink or a directory as it is, without special files. A directory
// is merged into one that exists.
func CopyTree(ctx context.Context, from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	enter := func(_ string, dir *scan.Node) bool {
		dir.Children = slices.DeleteFunc(dir.Children, func(n scan.Node) bool { return !n.Storable() && !n.IsDir() })
		return true
	}
	outline, err := scan.Outline(filepath.Dir(from), []string{filepath.Base(from)}, enter)
	if err != nil || len(outline.Children) == 0 {
		return cmp.Or[error](err, &fs.PathError{Op: "copy", Path: from, Err: fs.ErrNotExist})
	}
	name := filepath.Base(to)
	outline.Children[0].Name = name
	p := planner{plan: plan{builds: scan.Set{}}, classifier: classifier{exact: true}}
	p.walk(location{path: "."}, versions{want: outline}, &scan.Node{})
	t := transfer{plan: p.plan, tree: filepath.Dir(to), originOf: func(rel string) origin {
		return origin{path: from + rel[len(name):]}
	}}
	if disk.Exists(to) {
		for _, step := range t.files {
			_ = os.Remove(path.Join(t.tree, step.path)) // if it stays, the copy fails
		}
	}
	if err = t.prepare(ctx); err != nil {
		return err
	}
	return cmp.Or(t.copyFiles(ctx, t.files), t.finish())
}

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
