package history

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/task/record"
)

func storeWithRun(t *testing.T) (Store, record.ID) {
	t.Helper()
	home, err := disk.MakeArea(t.TempDir() + "/devtask")
	require.NoError(t, err)
	store := At(home)
	id := store.NewID()
	run := record.Run{Version: record.Version, ID: id, Status: record.Pass, Dir: store.RunDir(id, "")}
	require.NoError(t, store.Create(run))
	return store, id
}

func TestARunIsInUseUntilItsLastUserLetsGo(t *testing.T) {
	store, id := storeWithRun(t)
	require.False(t, store.InUse(id))
	first, second := store.Use(id), store.Use(id)
	first()
	require.True(t, store.InUse(id))
	second()
	require.False(t, store.InUse(id))
}

func TestAClaimExcludesOthersAndUsesTheRun(t *testing.T) {
	store, id := storeWithRun(t)
	release, err := store.Claim(t.Context(), id, 0)
	require.NoError(t, err)
	require.True(t, store.InUse(id))
	_, err = store.Claim(t.Context(), id, 0)
	require.ErrorContains(t, err, "another devtask is pushing or deleting")
	_, err = store.Update(id, func(*record.Run) error { return nil })
	require.NoError(t, err, "the record has a lock of its own")
	release()
	require.False(t, store.InUse(id))

	require.NoError(t, store.Drop(id))
	_, err = store.Claim(t.Context(), id, 0)
	require.Error(t, err, "a lock does not recreate a dropped run")
}
