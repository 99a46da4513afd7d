package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	for _, rel := range t.removeIfEmpty {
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
	case !from.IsZero() && step.in.isPrivate(path.Dir(step.path)):
		err = ErrNotRelocatable // without its files that name the other tree, such a directory would look damaged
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
