package disk

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyWhatIsOursAndSavedIsDeleted(t *testing.T) {
	dir := t.TempDir()
	area, err := MakeArea(filepath.Join(dir, "ours"))
	require.NoError(t, err)
	theirs := filepath.Join(dir, "theirs", "work")
	tree := area.Path("0", "tree")
	require.NoError(t, os.MkdirAll(theirs, 0o700))
	require.NoError(t, os.MkdirAll(tree, 0o700))
	require.NoError(t, os.Symlink(filepath.Dir(theirs), area.Path("link")))
	require.NoError(t, Hold(area.Path("0"), nil))

	for _, remove := range []func(Area, string) error{Area.Remove, Area.Discard} {
		require.Error(t, remove(area, theirs))
		require.Error(t, remove(area, area.Path("link", "work")))
		require.Error(t, remove(Area(filepath.Dir(theirs)), theirs))
		require.ErrorIs(t, remove(area, tree), ErrUnsaved)
		require.ErrorIs(t, remove(area, area.Path("0")), ErrUnsaved)
	}
	require.ErrorIs(t, area.Remove(string(area)), ErrUnsaved)
	_, err = MakeArea(filepath.Dir(theirs))
	require.ErrorContains(t, err, "did not make")
	require.DirExists(t, tree)

	require.NoError(t, Release(area.Path("0")))
	require.NoError(t, area.Remove(string(area)))
	require.NoDirExists(t, tree)
	require.DirExists(t, theirs)
}

func TestTrashIsLeftToTheProcessThatHasLockedIt(t *testing.T) {
	area, err := MakeArea(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(area.Path("tree"), 0o700))
	trash, err := area.MoveToTrash(area.Path("tree"))
	require.NoError(t, err)
	lock, err := os.Open(trash)
	require.NoError(t, err)
	require.NoError(t, TryLock(lock))
	require.NoError(t, area.EmptyTrash())
	require.DirExists(t, trash)
	require.NoError(t, lock.Close())
	require.NoError(t, area.EmptyTrash())
	require.NoDirExists(t, trash)
}
