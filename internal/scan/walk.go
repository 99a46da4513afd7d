package scan

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// walker visits directories concurrently and remembers the first error.
type walker struct {
	ctx      context.Context //nolint:containedctx // a walker lives for one call
	root     string
	readOnly bool
	// wanted, if set, keeps the walk to one processor until it is closed.
	wanted  <-chan struct{}
	workers chan struct{}
	group   sync.WaitGroup

	mu  sync.Mutex
	err error
}

func newWalker(ctx context.Context, root string) *walker {
	return &walker{ctx: ctx, root: root, workers: make(chan struct{}, 2*runtime.NumCPU())}
}

func (w *walker) fork(visit func()) {
	if w.isInBackground() {
		visit()
		return
	}
	select {
	case w.workers <- struct{}{}:
		w.group.Go(func() {
			defer func() { <-w.workers }()
			visit()
		})
	default:
		visit()
	}
}

func (w *walker) isInBackground() bool {
	select {
	case <-w.wanted:
		return false
	default:
		return w.wanted != nil
	}
}

func (w *walker) wait() error {
	w.group.Wait()
	return cmp.Or(context.Cause(w.ctx), w.err)
}

func (w *walker) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *walker) fail(rel string, err error) {
	w.locked(func() {
		if w.err == nil {
			w.err = &fs.PathError{Op: "scan", Path: filepath.Join(w.root, rel), Err: err}
		}
	})
}

// list returns a directory's entries, sorted. Given the names, it skips reading them.
func (w *walker) list(rel string, known []Node, trusted bool) []Node {
	if w.ctx.Err() != nil {
		return nil
	}
	full := w.root + "/" + rel
	fd, err := unix.Open(full, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		w.fail(rel, err)
		return nil
	}
	defer unix.Close(fd) //nolint:errcheck // opened for reading
	var entries []Node
	if trusted {
		entries = make([]Node, len(known))
		for i := range known {
			entries[i].Name = known[i].Name
		}
	} else if entries, err = namesIn(fd, rel == "."); err != nil {
		w.fail(rel, err)
	}
	entries, _ = statAll(fd, entries, func(name string, err error) { w.fail(Join(rel, name), err) })
	return entries
}

// ReadDir lists an open directory as a scan does, and reports whether one of its files has another hard link.
func ReadDir(fd int, isTop bool) (dir Node, hasLinks bool, err error) {
	var stat unix.Stat_t
	if err = unix.Fstat(fd, &stat); err == nil {
		dir.Stat = statOf(&stat)
		dir.Children, err = namesIn(fd, isTop)
	}
	dir.Children, hasLinks = statAll(fd, dir.Children, func(_ string, statErr error) { err = statErr })
	return dir, hasLinks, err
}

// namesIn leaves out the .git of a top directory.
func namesIn(fd int, isTop bool) ([]Node, error) {
	names, err := readNames(fd)
	entries := make([]Node, 0, len(names))
	for _, name := range names {
		if name != ".git" || !isTop {
			entries = append(entries, Node{Name: name})
		}
	}
	return entries, err
}

// statAll fills in the identities of named entries, and drops those that are gone or cannot be read.
func statAll(fd int, entries []Node, fail func(name string, err error)) (_ []Node, hasLinks bool) {
	var stat unix.Stat_t
	for i := range entries {
		if err := unix.Fstatat(fd, entries[i].Name, &stat, unix.AT_SYMLINK_NOFOLLOW); err == nil {
			entries[i].Stat = statOf(&stat)
			hasLinks = hasLinks || isHardLinked(&stat)
		} else if !errors.Is(err, unix.ENOENT) {
			fail(entries[i].Name, err)
		}
	}
	return slices.DeleteFunc(entries, func(n Node) bool { return n.Mode == 0 }), hasLinks
}

func readNames(fd int) ([]string, error) {
	var names []string
	var buffer [8 << 10]byte
	for {
		n, err := unix.ReadDirent(fd, buffer[:])
		if err != nil || n == 0 {
			slices.Sort(names)
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// makeAccessible lets the owner list and change a directory that a task locked.
func (w *walker) makeAccessible(rel string, stat Stat) {
	if stat.Mode&0o700 != 0o700 && !w.readOnly {
		_ = os.Chmod(filepath.Join(w.root, rel), fs.FileMode(stat.Mode&0o777|0o700))
	}
}
