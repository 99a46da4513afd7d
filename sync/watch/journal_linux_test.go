package watch

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"devtask/internal/scan"
)

// watchedTree is a directory with its last manifest.
type watchedTree struct {
	t        *testing.T
	journal  *Journal
	root     string
	manifest *scan.Node
}

func newWatchedTree(t *testing.T) *watchedTree {
	t.Helper()
	journal, err := NewJournal()
	require.NoError(t, err)
	t.Cleanup(journal.Close)
	w := &watchedTree{t: t, journal: journal, root: filepath.Join(t.TempDir(), "tree")}
	for _, file := range []string{"f", "a/f", "a/g", "a/b/f", "b/f", "b/a/g", "c/c/c/f"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(w.path(file)), 0o777))
		require.NoError(t, os.WriteFile(w.path(file), []byte(file), 0o666))
	}
	w.rescan()
	w.settle()
	return w
}

func (w *watchedTree) path(rel string) string { return filepath.Join(w.root, rel) }

// rescan takes a new manifest, which any later write will differ from, and watches its directories.
func (w *watchedTree) rescan() {
	var err error
	w.manifest, err = scan.Take(w.t.Context(), w.root)
	require.NoError(w.t, err)
	require.NoError(w.t, w.manifest.Save(w.path("../manifest")))
	scan.Watch(w.journal, w.root, w.manifest, nil)
}

// settle waits until the journal knows every directory.
func (w *watchedTree) settle() {
	w.t.Helper()
	require.Eventually(w.t, func() bool {
		scan.Watch(w.journal, w.root, w.manifest, nil)
		w.journal.Sums(w.root, ".", scan.WithHardLinks)
		w.journal.mu.Lock()
		defer w.journal.mu.Unlock()
		isKnown := !w.journal.isAllInvalid && len(w.journal.roots) > 0
		for _, r := range w.journal.roots {
			isKnown = isKnown && r.top.hasTotal && r.top.sum != scan.UnknownSum
		}
		return isKnown
	}, time.Minute, time.Millisecond)
}

func (w *watchedTree) changes(journal scan.Journal) scan.Changes {
	changes, err := scan.Comparison{Journal: journal}.Of(w.t.Context(), w.root, w.manifest)
	require.NoError(w.t, err)
	changes.Touched = nil // a directory's change time is in no digest
	return changes
}

func (w *watchedTree) requireSameAsScan(after string) {
	w.t.Helper()
	withJournal := w.changes(w.journal)
	require.Equal(w.t, w.changes(nil), withJournal, after)
}

// writeMapped changes a file through a mapping, and returns the function that ends the mapping.
func writeMapped(path string) (unmap func()) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return func() {}
	}
	defer file.Close()
	data, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return func() {}
	}
	data[0]++
	return func() { _ = unix.Munmap(data) }
}

// overflow fills the kernel's queue while the journal cannot empty it, and then does something.
func (w *watchedTree) overflow(then func()) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	require.NoError(w.t, err)
	events, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	require.NoError(w.t, err)
	w.journal.mu.Lock()
	defer w.journal.mu.Unlock()
	for i := range events + 1 { // two equal events in a row would merge
		require.NoError(w.t, os.Chmod(w.path([]string{".", "f"}[i%2]), 0o755))
	}
	then()
}

func TestPropertyAJournalFindsWhatAScanFinds(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, w := rand.New(rand.NewPCG(seed, 0)), newWatchedTree(t)
			pick := func(names ...string) string { return names[random.IntN(len(names))] }
			dir := func() string { return w.path(pick("a", "b", "c", "a/b", "b/a", "c/c", "c/c/c", "a/b/c")) }
			file := func() string { return filepath.Join(dir(), pick("f", "g")) }
			// An edit that finds no such file does nothing.
			edits := []func(){
				func() { _ = os.WriteFile(file(), []byte("written"), 0o666) },
				func() { _ = os.Remove(file()) },
				func() { _ = os.Chmod(file(), 0o600) },
				func() { _ = os.Truncate(file(), 3) },
				func() { _ = os.Rename(file(), file()) },
				func() { _ = os.Rename(dir(), dir()) },
				func() { _ = unix.Renameat2(unix.AT_FDCWD, dir(), unix.AT_FDCWD, dir(), unix.RENAME_EXCHANGE) },
				func() { _ = os.RemoveAll(dir()) },
				func() { d := dir(); _, _ = os.MkdirAll(d, 0o777), os.WriteFile(d+"/f", []byte("new"), 0o666) },
				func() { writeMapped(file())() },
				func() { // a new name beside another file, which is then written to
					if link := w.path(fmt.Sprint("link", random.Int())); os.Link(file(), link) == nil {
						_ = os.WriteFile(link, []byte("through a link"), 0o666)
					}
				},
				func() {
					moved := fmt.Sprint(w.path("../moved"), random.Int())
					require.NoError(t, os.Rename(w.root, moved))
					w.root = moved
				},
			}
			for step := range 60 {
				edit := random.IntN(len(edits))
				if random.IntN(30) == 0 {
					w.overflow(edits[edit])
				} else {
					edits[edit]()
				}
				w.requireSameAsScan(fmt.Sprintf("edit %d at step %d", edit, step))
				if random.IntN(3) > 0 {
					w.rescan()
				}
				if random.IntN(2) > 0 {
					w.rescan()
					w.settle()
				}
			}
		})
	}
}

// Only a scan finds these two writes, so they also show that the journal spares one.
func TestARescanFindsWhatNoEventReports(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]func(w *watchedTree){
		"an open mapping": func(w *watchedTree) { w.t.Cleanup(writeMapped(w.path("a/b/f"))) },
		"a link elsewhere": func(w *watchedTree) {
			require.NoError(w.t, os.Link(w.path("a/b/f"), w.path("../link")))
			require.NoError(w.t, os.WriteFile(w.path("../link"), []byte("other"), 0o666))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWatchedTree(t)
			write(w)
			require.Empty(t, w.changes(w.journal).Modified)
			w.journal.rescan()
			require.Equal(t, []string{"a/b/f"}, scan.Paths(w.changes(w.journal).Modified))
		})
	}
}

func TestAFileThatIsKnownToHaveAnotherLinkIsAlwaysRead(t *testing.T) {
	t.Parallel()
	w := newWatchedTree(t)
	require.NoError(t, os.Link(w.path("a/b/f"), w.path("../link")))
	w.journal.rescan()
	w.rescan()
	require.Equal(t, scan.UnknownSum, w.journal.Sums(w.root, "a", scan.WithHardLinks)["b"])
	require.NoError(t, os.WriteFile(w.path("../link"), []byte("other"), 0o666))
	require.Equal(t, []string{"a/b/f"}, scan.Paths(w.changes(w.journal).Modified))
}

func TestEventsThatTheQueueDroppedAreNotMissed(t *testing.T) {
	t.Parallel()
	w := newWatchedTree(t)
	w.overflow(func() {
		require.NoError(t, os.Rename(w.path("c/c"), w.path("../gone")))
		require.NoError(t, os.MkdirAll(w.path("c/c/c"), 0o777))
	})
	w.requireSameAsScan("the overflow")
	w.rescan()
	w.settle()
	require.NoError(t, os.WriteFile(w.path("c/c/c/new"), nil, 0o666))
	w.requireSameAsScan("a write in the directory that took the place of a watched one")
}

func TestWhatGetsNoWatchIsScanned(t *testing.T) {
	t.Parallel()
	w := newWatchedTree(t)
	w.journal.mu.Lock()
	w.journal.releaseWatches()
	w.journal.mu.Unlock()
	for _, file := range []string{"f", "a/f", "a/b/f", "b/f", "b/a/g", "c/c/c/f"} {
		w.rescan()
		w.journal.rescan()
		require.NoError(t, os.WriteFile(w.path(file), []byte("changed"), 0o666))
		require.Equal(t, []string{file}, scan.Paths(w.changes(w.journal).Modified))
	}
	require.True(t, w.journal.IsFull())
	w.journal.mu.Lock()
	defer w.journal.mu.Unlock()
	require.Len(t, w.journal.watched, 4, "half of the 8 that it had")
}

func TestAMountOverAWatchedDirectoryIsNoticed(t *testing.T) {
	t.Parallel()
	w := newWatchedTree(t)
	if err := unix.Mount("none", w.path("a/b"), "tmpfs", 0, ""); err != nil {
		t.Skipf("this needs the right to mount: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(w.path("a/b"), unix.MNT_DETACH) })
	require.Equal(t, []string{"a/b/f"}, scan.Paths(w.changes(w.journal).Deleted))
}
