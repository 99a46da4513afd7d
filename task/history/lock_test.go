package history

import (
	"context"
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
	require.NoError(t, store.Create(record.Run{ID: id, Dir: store.Folder(id, "")}))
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

func TestALockExcludesOthersAndUsesTheRun(t *testing.T) {
	store, id := storeWithRun(t)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	unlock, err := store.Lock(impatient, id)
	require.NoError(t, err)
	require.True(t, store.InUse(id))
	_, err = store.Lock(impatient, id)
	require.ErrorIs(t, err, context.Canceled)
	release, err := store.Claim(impatient, id)
	require.NoError(t, err, "a claim is a lock of its own")
	release()
	unlock()
	require.False(t, store.InUse(id))

	require.NoError(t, store.Drop(id))
	_, err = store.Lock(t.Context(), id)
	require.Error(t, err, "a lock does not bring a dropped run back")
}
