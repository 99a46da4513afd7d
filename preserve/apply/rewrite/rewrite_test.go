package rewrite

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
)

// fixture is a directory with a rewrite that is prepared, and has touched nothing yet.
type fixture struct {
	*writer
	t        *testing.T
	original map[string]string
}

// onEachDisk runs a test with the journal on the root's file system, and on another.
func onEachDisk(t *testing.T, test func(*testing.T, fixture)) {
	t.Helper()
	for name, parent := range map[string]string{"one disk": "", "two disks": "/dev/shm"} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			dir, err := os.MkdirTemp(parent, "devtask-test-")
			if err == nil {
				t.Cleanup(func() { _ = os.RemoveAll(dir) })
			}
			if parent != "" && (err != nil || sameMount(dir, root)) {
				t.Skip("there is no second file system")
			}
			require.NoError(t, err)
			test(t, prepared(t, dir, root))
		})
	}
}

func prepared(t *testing.T, dir, root string) fixture {
	t.Helper()
	f := fixture{writer: &writer{Journal: Journal{Dir: dir, Root: root}}, t: t}
	for _, path := range []string{"a", "b", "becomes-folder", "becomes-file/x", "gone"} {
		f.save(path, "old "+path)
	}
	require.NoError(t, os.Chmod(f.at("becomes-file"), 0o700))
	f.original = gittest.Files(t, root)
	plan := Plan{Drop: []string{"becomes-file"}}
	for i, path := range []string{"a", "b", "becomes-folder/x", "becomes-file", "new"} {
		change := Change{Path: path, Staged: filepath.Join(dir, "staged"+strconv.Itoa(i))}
		require.NoError(t, os.WriteFile(change.Staged, []byte("new "+path), 0o644))
		if id := f.identity(path); id.IsFile() {
			change.Expect = id
		}
		plan.Changes = append(plan.Changes, change)
	}
	for _, path := range []string{"becomes-folder", "becomes-file/x", "gone"} {
		plan.Changes = append(plan.Changes, Change{Path: path, Expect: f.identity(path)})
	}
	require.NoError(t, f.prepare(t.Context(), plan))
	return f
}

func (f fixture) at(rel string) string { return filepath.Join(f.Root, rel) }

func (f fixture) identity(rel string) Identity {
	id, err := Identify(f.Root, rel)
	require.NoError(f.t, err)
	return id
}

func (f fixture) save(rel, content string) {
	require.NoError(f.t, os.MkdirAll(filepath.Dir(f.at(rel)), 0o755))
	require.NoError(f.t, os.WriteFile(f.at(rel), []byte(content), 0o644))
}

func (f fixture) read(path string) string {
	data, err := os.ReadFile(path)
	require.NoError(f.t, err)
	return string(data)
}

func (f fixture) recoversAs(state State) Outcome {
	f.t.Helper()
	outcome, err := f.Recover(f.t.Context())
	require.NoError(f.t, err)
	require.Equal(f.t, state, outcome.State)
	return outcome
}

// isOriginalBut requires the files as they were, but for one that holds content.
func (f fixture) isOriginalBut(rel, content string) {
	f.t.Helper()
	require.Equal(f.t, content, f.read(f.at(rel)))
	want, got := maps.Clone(f.original), gittest.Files(f.t, f.Root)
	delete(want, "/"+rel)
	delete(got, "/"+rel)
	require.Equal(f.t, want, got)
}

func TestARewriteIsFinishedAndUndone(t *testing.T) {
	onEachDisk(t, func(t *testing.T, f fixture) {
		require.NoError(t, f.swapIn(0))
		f.recoversAs(Written)
		require.Equal(t, []string{"", "/a", "/b", "/becomes-file", "/becomes-folder", "/becomes-folder/x", "/new"},
			slices.Sorted(maps.Keys(gittest.Files(t, f.Root))))
		require.Equal(t, "new b", f.read(f.at("b")))
		require.Equal(t, "old gone", f.read(f.before("gone")))

		plan, conflicts, err := f.Undo(t.Context(), t.TempDir())
		require.NoError(t, err)
		require.Empty(t, conflicts)
		_, err = Journal{Dir: t.TempDir(), Root: f.Root}.Commit(t.Context(), plan)
		require.NoError(t, err)
		require.Equal(t, f.original, gittest.Files(t, f.Root))
	})
}

func TestASaveBeforeTheSwapRollsAllBack(t *testing.T) {
	for _, path := range []string{"b", "gone", "new"} {
		onEachDisk(t, func(t *testing.T, f fixture) {
			require.NoError(t, f.swapIn(0))
			f.save(path, "saved")
			require.False(t, f.recoversAs(RolledBack).Keep)
			f.isOriginalBut(path, "saved")
		})
	}
}

func TestASaveBetweenTheCheckAndTheSwapComesBack(t *testing.T) {
	onEachDisk(t, func(t *testing.T, f fixture) {
		f.save("b", "saved")
		require.NoError(t, f.swap(f.slot(1), entry{Path: "b"}, true))
		f.recoversAs(RolledBack)
		f.isOriginalBut("b", "saved")
	})
}

func TestAWriterThatHasTheFileOpenKeepsIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells who has a file open")
	}
	onEachDisk(t, func(t *testing.T, f fixture) {
		editor, err := os.OpenFile(f.at("b"), os.O_WRONLY|os.O_APPEND, 0)
		require.NoError(t, err)
		defer editor.Close()
		require.Equal(t, &ChangedError{Path: "b", Open: true}, f.forward())
		_, err = f.end(t.Context())
		require.NoError(t, err)
		_, err = editor.WriteString(", saved")
		require.NoError(t, err)
		f.isOriginalBut("b", "old b, saved")
	})
}

func TestAnEditThatCannotBeMergedStays(t *testing.T) {
	onEachDisk(t, func(t *testing.T, f fixture) {
		require.NoError(t, f.swapIn(0))
		f.save("a", "saved after")
		f.save("b", "saved before")
		require.Equal(t, Outcome{State: RolledBack, NotRolledBack: []string{"a"}, Keep: true}, f.recoversAs(RolledBack))
		require.Equal(t, "saved after", f.read(f.at("a")))
		require.Equal(t, "saved before", f.read(f.at("b")))
		require.Equal(t, "old a", f.read(f.before("a")))
	})
}

func TestAUserWhoPutsFilesBackIsNotOverruled(t *testing.T) {
	onEachDisk(t, func(t *testing.T, f fixture) {
		require.NoError(t, f.swapIn(0))
		require.NoError(t, f.swapIn(1))
		f.save("a", "old a")
		f.recoversAs(RolledBack)
		require.Equal(t, f.original, gittest.Files(t, f.Root))
	})
}

func TestSlotsThatWereCleanedOutOfTheRoot(t *testing.T) {
	onEachDisk(t, func(t *testing.T, f fixture) {
		if f.Entries[0].Near == "" {
			return
		}
		require.NoError(t, f.swapIn(0))
		require.NoError(t, f.swapIn(7))
		require.NoError(t, os.RemoveAll(f.at(f.Entries[0].Near)))
		require.Empty(t, f.recoversAs(RolledBack).NotRolledBack)
		require.Equal(t, f.original, gittest.Files(t, f.Root))
	})
}

func TestASwapInStepsSurvivesAKillAfterEach(t *testing.T) {
	for done := range 4 {
		onEachDisk(t, func(t *testing.T, f fixture) {
			require.NoError(t, exchangeInSteps(f.slot(0), f.at("a")))
			slot := f.slot(1)
			path := f.at("b")
			steps := []func() error{
				func() error { return os.Rename(path, slot+asideSuffix) },
				func() error { return os.Link(slot, path) },
				func() error { return os.Remove(slot) },
			}
			for _, step := range steps[:done] {
				require.NoError(t, step())
			}
			f.recoversAs(Written)
			require.Equal(t, "new anew b", f.read(f.at("a"))+f.read(path))
			require.Equal(t, "old aold b", f.read(f.before("a"))+f.read(f.before("b")))
		})
	}
}

func TestNothingIsWrittenThroughASymlink(t *testing.T) {
	onEachDisk(t, func(t *testing.T, f fixture) {
		outside := filepath.Join(t.TempDir(), "moved")
		require.NoError(t, f.swapIn(0))
		require.NoError(t, os.Rename(f.at("becomes-file"), outside))
		require.NoError(t, os.Symlink(outside, f.at("becomes-file")))
		f.recoversAs(RolledBack)
		require.FileExists(t, filepath.Join(outside, "x"))
	})
}

func TestAnUndoMergesOnlyFromAnIntactBase(t *testing.T) {
	for name, tc := range map[string]struct {
		lines     int
		meanwhile func(t *testing.T, w *writer, content []byte)
		isMerged  bool
	}{
		"small": {1, func(*testing.T, *writer, []byte) {}, true},
		"large": {smallFile, func(*testing.T, *writer, []byte) {}, true},
		"cut short": {1, func(t *testing.T, w *writer, _ []byte) {
			require.NoError(t, os.Truncate(filepath.Join(w.Dir, basesName), w.Entries[1].Base.To-1))
		}, false},
		"an older journal": {1, func(t *testing.T, w *writer, content []byte) {
			w.Entries[1].Base = nil
			require.NoError(t, errors.Join(w.store(), w.enter(written), os.Remove(filepath.Join(w.Dir, basesName)),
				os.Mkdir(w.Dir+"/after", 0o700), os.WriteFile(w.Dir+"/after/1", content, 0o600)))
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture{writer: &writer{Journal: Journal{Dir: t.TempDir(), Root: t.TempDir()}}, t: t}
			var plan Plan
			var content []byte
			for _, path := range []string{"a", "b"} {
				f.save(path, "old")
				content = bytes.Repeat([]byte(path+"\n"), tc.lines)
				change := Change{Path: path, Expect: f.identity(path), Staged: filepath.Join(t.TempDir(), path)}
				require.NoError(t, os.WriteFile(change.Staged, content, 0o644))
				plan.Changes = append(plan.Changes, change)
			}
			_, err := f.Commit(t.Context(), plan)
			require.NoError(t, err)
			stored, err := f.load()
			require.NoError(t, err)
			tc.meanwhile(t, stored, content)
			f.save("b", "edited")
			f.Merge = func(_ context.Context, out, base, _, _ string) (bool, error) {
				require.Equal(t, string(content), f.read(base))
				return true, os.WriteFile(out, nil, 0o600)
			}
			_, conflicts, err := f.Undo(t.Context(), t.TempDir())
			require.NoError(t, err)
			require.Equal(t, tc.isMerged, len(conflicts) == 0)
		})
	}
}
