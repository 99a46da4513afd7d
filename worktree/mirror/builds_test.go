package mirror

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
)

// twoSlots share a cache. The first has built a large target/app, of which the checkout has a small, older one.
func twoSlots(t *testing.T) (first, second *slot, source Source) {
	first, second = newSlot(t), newSlot(t)
	second.area = first.area
	source = Source{Root: t.TempDir(), Entries: []string{"target"}, Limit: 1000}
	require.NoError(t, os.Mkdir(source.Root+"/target", 0o700))
	require.NoError(t, os.WriteFile(source.Root+"/target/CACHEDIR.TAG", nil, 0o600))
	require.NoError(t, os.WriteFile(source.Root+"/target/app", []byte("old"), 0o700))
	require.NoError(t, first.sync(source, "build"))
	require.NoError(t, os.WriteFile(first.tree+"/target/app", []byte(strings.Repeat("new", 1000)), 0o700))
	first.finish(true)
	return first, second, source
}

func TestABuildThatDoesNotFitLeavesNoOlderProgram(t *testing.T) {
	_, second, source := twoSlots(t)
	require.NoError(t, second.sync(source, "smoke"))
	require.NoFileExists(t, second.tree+"/target/app")
}

func TestTheBuildListOfADeletedTreeExpires(t *testing.T) {
	first, second, source := twoSlots(t)
	source.Limit = 0
	list := first.m.run.Cache.buildListOf(first.tree)
	require.NoError(t, disk.SetTime(list, time.Now().Add(-30*24*time.Hour).UnixNano()))
	for _, isDeleted := range []bool{false, true} {
		if isDeleted {
			require.NoError(t, first.area.Remove(first.tree))
		}
		require.NoError(t, second.sync(source, "build"))
		require.NoError(t, os.WriteFile(second.tree+"/target/log", nil, 0o600))
		second.finish(true)
		require.Equal(t, isDeleted, !disk.Exists(list))
	}
}

func TestACachedMirrorHasNoDotenvFileOfAnyUsualName(t *testing.T) {
	s, source := newSlot(t), Source{Root: t.TempDir(), Entries: []string{".env-prod", ".env_local", ".envrc", "a.env"}}
	for _, name := range source.Entries {
		require.NoError(t, os.WriteFile(filepath.Join(source.Root, name), nil, 0o600))
	}
	require.NoError(t, s.sync(source, "run"))
	s.finish(true)
	require.Empty(t, disk.List(s.tree))
}
